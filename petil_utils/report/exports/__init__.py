"""From executed notebooks to pages, a Word supplement and spreadsheets."""

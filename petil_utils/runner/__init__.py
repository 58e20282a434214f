"""Running a study: papermill, batches, and publishing a folder."""

"""How an opened study, or an opened model, shows itself in a notebook."""

import html


class Displayed:
    """Shows itself in a notebook as a short table, which holds no patient's row, no id and no path."""

    def _overview(self) -> dict[str, str]:
        raise NotImplementedError

    def __str__(self) -> str:
        """The first row alone, since IPython's help garbles anything longer."""
        heading, text = next(iter(self._overview().items()))
        return f"{heading}: {text}"

    def __repr__(self) -> str:
        rows = self._overview()
        width = max(map(len, rows))
        return "\n".join(f"{heading:<{width}}  {text}" for heading, text in rows.items())

    def _repr_html_(self) -> str:
        left = 'style="text-align: left"'
        rows = "".join(
            f"<tr><th {left}>{html.escape(heading)}</th><td {left}>{html.escape(text)}</td></tr>"
            for heading, text in self._overview().items()
        )
        return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'

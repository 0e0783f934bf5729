"""The HTML pages: one theme, and charts by Plotly. None asks for anything from outside."""

import types

from google.colab import _interactive_table_hint_button

_df_cache = types.SimpleNamespace(_last_noninteractive_df={})


def _with_buttons(frame):
    _interactive_table_hint_button.remember(frame)
    _df_cache._last_noninteractive_df = {f"df-{id(frame)}": frame}
    return frame._repr_html_()


def load_ipython_extension(shell):
    html = shell.display_formatter.formatters["text/html"]
    for module in "pandas.core.frame", "pandas":  # the second from pandas 3 on
        html.for_type_by_name(module, "DataFrame", _with_buttons)

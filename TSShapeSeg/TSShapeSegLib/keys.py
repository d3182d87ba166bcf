"""The keys, and the help that lists them. They avoid those that the Segment Editor and the slice views take."""

KEYS = {
    "a": "alternative",
    "p": "propagate",
    "u": "least_sure",
    "c": "cut_off",
    "s": "suggest",
    "n": "skip",
    "j": "run",
    "m": "switch_mode",
    "h": "hide",
    "return": "accept",
    "kp_enter": "accept",
    "backspace": "back",
    "delete": "delete",
}
SHIFTED_KEYS = {"p": "propagate_all", "backspace": "delete"}  # a Mac laptop has no Delete key

_HELP = {
    "Outline": {
        "Click": "outline the lesion; inside an older section, reopen it",
        "Shift-click, or drag the boundary": "correct it",
        "A": "next plausible outline",
        "Backspace": "take back a correction",
        "Enter": "let go of the outline",
    },
    "Trace": {
        "Click": "start, or anchor the path shown",
        "Enter, right click or the first point": "close; then A retries the closing",
        "J": "run the jetstream; Shift-click steers it, and A takes another particle",
        "Ctrl-drag": "paint a no-go area; with Shift, erase it",
        "Backspace, Delete": "drop an anchor; discard the trace",
        "Two Shift-clicks, with no trace open": "retrace that stretch of a section",
    },
    "Both": {
        "P, Shift+P": "propagate this lesion; every lesion that is one slice thick",
        "U, C": "go to the least sure slice; end the lesion on this slice",
        "S": "suggest more lesions; Enter accepts, N skips and Delete stops",
        "Ctrl-click": "erase a section",
        "Delete, twice": "delete the whole lesion",
        "M": "switch between Outline and Trace",
        "Hold H": "hide the overlays",
    },
}


def help_html() -> str:
    """Slicer shows the first line, and folds the rest away."""
    parts = (
        f"<p><b>{mode}</b><ul>{''.join(f'<li><b>{key}:</b> {does}.</li>' for key, does in keys.items())}</ul>"
        for mode, keys in _HELP.items()
    )
    return (
        f"<html>Click inside a lesion to outline it<br>. Orange dashes mark a doubtful stretch.{''.join(parts)}</html>"
    )

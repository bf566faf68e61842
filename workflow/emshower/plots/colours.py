"""The colours of every chart."""

BLUE, ORANGE, GREEN, RED = "#1f6fc5", "#ee8a1a", "#1b9e77", "#d6323c"
INK, GREY, PALE = "#1c2430", "#7d8794", "#b4bcc7"
PALETTE = (
    *(BLUE, ORANGE, GREEN, RED, "#8856c9", "#12b0c9"),
    *("#e0529c", "#7cab1e", "#9a5b2e", "#c9a400", "#3b3f9e", "#0b6b66"),
)
# For a layer's `by`. Numbers from 0 take the palette in turn; -1 is background, and -2 a shower with no number.
NEGATIVE_COLOURS = (PALE, INK)

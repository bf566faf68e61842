"""The colours of every chart. A colour in MEANS stands for that one thing, wherever it appears."""

INK, GREY, PALE = "#1c2430", "#7d8794", "#b4bcc7"  # what is fitted; a reference; what is in no shower
PLAIN = "#4f6785"  # for a panel's only quantity
MEANS = {
    "found": "#14532d",
    "recovered": "#c084fc",
    "located": "#00897b",
    "identified": "#ad1457",
    "electron candidate": "#d92b2b",
    "other electron": "#f4a9a4",
    "photon": "#e8b90c",
    "hadron": "#7b5236",
    "muon": "#18a5c4",
    "score ≥ 0.9": "#3b2a7a",
    "0.5 to 0.9": "#1f9e89",
    "below 0.5": "#a9c41c",
    "chosen shower": "#e0007a",
    "other showers": "#7fa3cf",
    "unnamed showers": "#5d4a66",
    "x": "#5c4bd1",
    "y": "#d1712b",
    "rotation": "#4a9b3a",
    "branch to be cut": "#ff4d2e",
    "efficiency": "#2f8fd8",
    "purity": "#b8860b",
    "F1": "#7a3fa0",
    "training": "#c2703d",
    "validation": "#2a6f4e",
    "weights kept": "#8c1d40",
}
# Tells numbered things apart: showers, clusters and variants. Numbers from 0 take it in turn, and -1 is PALE.
PALETTE = (
    *("#1f6fc5", "#ee8a1a", "#1b9e77", "#d6323c", "#8856c9", "#12b0c9"),
    *("#e0529c", "#7cab1e", "#9a5b2e", "#c9a400", "#3b3f9e", "#0b6b66"),
)

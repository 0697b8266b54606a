"""One colour for each state, in plots and pages alike."""

# Six of Okabe and Ito's. Each later one is the furthest from all before it, in CIELAB, for the worst of
# normal vision and the three dichromacies.
COLOURS = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9",
    "#d55e00", "#552200", "#bbdd88", "#443355", "#9977ff",
    "#dd0044", "#223399", "#ffbbcc", "#446633", "#dddd55",
    "#aaddff", "#885577", "#992288", "#aaaa55", "#ff4477",
)  # fmt: skip

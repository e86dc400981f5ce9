"""Makes axes, and reads back what was drawn on them."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


def new_axes(projection=None, layout=None):
    figure = Figure(layout=layout)
    FigureCanvasAgg(figure)
    return figure.add_subplot(projection=projection)


def drawn(ax):
    ax.figure.canvas.draw()
    return ax


def in_order(points):
    points = np.asarray(points)
    return points[np.argsort(points[:, 0])]


def dots(ax):
    return in_order(ax.collections[0].get_offsets())


def labels(ax):
    return {text.get_text(): text for text in ax.texts if text.get_text() and text.get_visible()}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def ticks(axis):
    return [text.get_text() for text in axis.get_ticklabels()]

"""Screens as skeleton images, and actions as heat maps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tutti_agents.explorer import Box, Deed, View

Image = NDArray[np.float32]
_VARIANCE = 20  # in square pixels, on an image 180 wide


@dataclass(frozen=True, slots=True)
class Canvas:
    """The screen is stretched over it, or over a part of it."""

    width: int
    height: int
    rich: bool = False  # with channels for interactive and editable elements, and gaps between neighbours
    part: Box = (0, 0, 1, 1)

    def pixels(self, view: View, box: Box) -> tuple[slice, slice]:
        """Rows and columns, and at least one of each."""
        (x0, y0), (x1, y1) = self._place(view, box[:2]), self._place(view, box[2:])
        left, top = min(max(round(x0), 0), self.width - 1), min(max(round(y0), 0), self.height - 1)
        return slice(top, max(round(y1), top + 1)), slice(left, max(round(x1), left + 1))

    def heat(self, deed: Deed) -> Image:
        """A Gaussian with a peak of 1."""
        if deed.point is None:
            return np.zeros((self.height, self.width), np.float32)
        (x, y), variance = self._place(deed.view, deed.point), _VARIANCE * (self.width / 180) ** 2
        across, down = (
            np.exp(-((np.arange(n) - at) ** 2) / (2 * variance)) for n, at in ((self.width, x), (self.height, y))
        )
        heat = np.outer(down, across)
        return np.where(heat > 1e-6, heat, 0).astype(np.float32)  # smaller numbers slow a CPU down

    def frame(self, deed: Deed | None, *, with_action: bool) -> Image:
        """Channels: text, other leaves, the action and, if it is rich, two more. With no deed it is blank."""
        image = np.zeros((5 if self.rich else 3, self.height, self.width), np.float32)
        if deed is None:
            return image
        for element in deed.view.elements:
            rows, columns = self.pixels(deed.view, element[:4])
            for channel in (int(not element.is_text), *[3] * element.interactive, *[4] * element.editable):
                if self.rich:
                    image[channel, rows, columns] = 0.5
                    image[channel, rows.start + 1 : rows.stop - 1, columns.start + 1 : columns.stop - 1] = 1
                elif channel < 2:
                    image[channel, rows, columns] = 1
        if with_action:
            image[2] = self.heat(deed)
        return image

    def _place(self, view: View, point: tuple[float, float]) -> tuple[float, float]:
        left, top, right, bottom = self.part
        x, y = point[0] / view.size[0], point[1] / view.size[1]
        return (left + x * (right - left)) * self.width, (top + y * (bottom - top)) * self.height

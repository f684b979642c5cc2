// Where to click an element: null for its middle, unless something else would take the click there.
(el) => {
  const r = el.getBoundingClientRect();
  const reaches = ([across, down]) => {
    const hit = el.getRootNode().elementFromPoint(r.left + across * r.width, r.top + down * r.height);
    return el.contains(hit) && hit.closest("a, button, input, select, [onclick]")?.contains(el) !== false;
  };
  const shares = [0.5, 0.25, 0.75, 0.1, 0.9], spots = shares.flatMap((down) => shares.map((across) => [across, down]));
  const spot = spots.find(reaches);
  return spot && spot !== spots[0] ? [spot[0] * r.width - el.clientLeft, spot[1] * r.height - el.clientTop] : null;
}

// Runs after page.js, and tells the recorder of each thing that the person does. It sends geometry, and no text.
(() => {
  if (window !== top) return;
  const page = window[Symbol.for("tutti")], SCROLL_PAUSE_MS = 500;
  let filling = null, scrolledMs = -Infinity;

  function tell(action, x, y, real) {
    const { size, elements } = page.look();
    window.tuttiRecord({ viewport: size, elements, action, x: Math.round(x), y: Math.round(y), xy_real: +real });
  }
  const on = (type, react) => addEventListener(type, (event) => event.isTrusted && react(event, event.composedPath()[0]), { capture: true, passive: true });

  on("pointerdown", (event, el) => {
    filling = page.isField(el) ? el : null;
    tell(filling ? "input_text" : event.button === 2 ? "long_touch" : "touch", event.clientX, event.clientY, true);
  });
  on("beforeinput", (event, el) => {
    const r = el.getBoundingClientRect();
    if (el !== filling) tell("input_text", r.left + r.width / 2, r.top + r.height / 2, false);
    filling = el;
  });
  on("wheel", ({ deltaX, deltaY, clientX, clientY, timeStamp }) => {
    const way = Math.abs(deltaX) > Math.abs(deltaY) ? (deltaX > 0 ? "right" : "left") : deltaY > 0 ? "down" : "up";
    if (timeStamp - scrolledMs > SCROLL_PAUSE_MS) tell("scroll_" + way, clientX, clientY, true);
    scrolledMs = timeStamp;
  });
})();

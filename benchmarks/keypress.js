// Times each key from the browser's own stamp on the event to the end of the first frame that shows another case.
globalThis.keyTimes = [];
addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  const shown = () => document.querySelector("[data-case-id]")?.getAttribute("data-case-id");
  const before = shown();
  const afterPaint = new MessageChannel();
  afterPaint.port1.onmessage = () => keyTimes.push(performance.now() - event.timeStamp);
  const check = () => shown() === before ? requestAnimationFrame(check) : afterPaint.port2.postMessage(0);
  requestAnimationFrame(check);
}, { capture: true });

/** Gives a figure the page's colours. It imports nothing, because a report holds a copy of it. */

/** @typedef {{meta?: string, type?: string, marker?: object, line?: object}} Trace */
/** @typedef {{data: Trace[], layout: {xaxis?: object, yaxis?: object, shapes?: {line?: object}[]}}} Figure */

/** A trace's `meta` names a colour of the style sheet. @param {Figure} figure @param {Element} element */
export function themed({ data, layout }, element) {
  const style = getComputedStyle(element);
  const colour = (/** @type {string | undefined} */ name) => style.getPropertyValue(`--${name}`);
  const grid = { gridcolor: colour("line"), zerolinecolor: colour("line") };
  const paint = (/** @type {Trace} */ { meta, type, marker, line }) =>
    type === "heatmap"
      ? { colorscale: [[0, colour("chip")], [1, colour(meta)]] }
      : { marker: { ...marker, color: colour(meta) }, line: { ...line, color: colour(meta) } };
  return structuredClone({
    data: data.map((trace) => ({ ...trace, ...paint(trace) })),
    layout: {
      ...layout,
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { color: colour("quiet"), family: style.fontFamily, size: 12 },
      xaxis: { ...layout.xaxis, ...grid },
      yaxis: { ...layout.yaxis, ...grid },
      shapes: layout.shapes?.map((shape) => ({ ...shape, line: { ...shape.line, color: colour("quiet") } })),
    },
  });
}

// Draws each chart at its container's width, once it is shown.
const report = JSON.parse(document.getElementById("data").textContent);
const CANVAS_POINTS = 1000;
const UNSEEN_WIDTH = 480;

async function drawChart(element, name, values) {
  const spec = structuredClone(report.charts[name]);
  if (values) spec.data = { values };
  const room = element.clientWidth || UNSEEN_WIDTH;
  // The loadings keep narrow cells when there are few dimensions.
  spec.width = name === "loadings" ? Math.min(room, spec.width + 220) : room;
  spec.autosize = { type: "fit-x", contains: "padding" };
  const points = Math.max(0, ...Object.values(spec.datasets ?? {}).map((rows) => rows.length));
  element.drawn?.finalize();
  element.drawnWidth = room;
  element.drawn = await vegaEmbed(element, spec, {
    actions: false,
    renderer: points > CANVAS_POINTS ? "canvas" : "svg",
    logLevel: 1,
  });
}

function drawShown() {
  const shown = [...document.querySelectorAll("[data-chart]")].filter(
    (element) => !element.closest("details:not([open])") && element.clientWidth !== element.drawnWidth,
  );
  return Promise.all(
    shown.map((element) => drawChart(element, element.dataset.chart, report.information[element.dataset.benchmark])),
  );
}

document.getElementById("board").addEventListener("change", (event) => {
  const element = document.getElementById("leaderboard");
  element.dataset.chart = event.target.value;
  drawChart(element, event.target.value);
});

const cards = document.querySelectorAll(".card");
if (cards.length === 1) cards[0].open = true;
for (const card of cards) card.addEventListener("toggle", drawShown);

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(drawShown, 200);
});
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});

// Printing does not wait for a chart, so those in closed cards are drawn ahead, one at a time.
drawShown().then(async () => {
  for (const element of document.querySelectorAll(".card [data-chart]")) {
    await new Promise((resume) => setTimeout(resume));
    if (!element.drawnWidth) await drawChart(element, "information", report.information[element.dataset.benchmark]);
  }
  document.body.dataset.charts = "drawn";
});

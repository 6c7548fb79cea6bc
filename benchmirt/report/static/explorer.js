// The item explorer. Users' text only ever goes into textContent.
(async () => {
  const PAGE = 15;
  const byId = (id) => document.getElementById(id);

  function unpack(text) {
    const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip")));
  }

  const table = await unpack(report.explorer.table).json();
  const cells = new Uint8Array(await unpack(report.explorer.cells).arrayBuffer());
  const owner = [];
  const offset = [];
  let end = 0;
  table.benchmarks.forEach((benchmark, n) => {
    for (let k = 0; k < benchmark.items; k++) {
      owner.push(n);
      offset.push(end);
      end += benchmark.grid.length + benchmark.models.length;
    }
  });
  table.benchmark = owner.map((n) => table.benchmarks[n].name);
  const searchable = table.item.map((item, row) => `${item} ${table.text[row]}`.toLowerCase());
  const headers = [...document.querySelectorAll("#item-table th")];
  const view = { column: "suspicion", descending: true, page: 0, rows: [], chosen: -1 };

  function showItem(row) {
    const benchmark = table.benchmarks[owner[row]];
    const score = (k) => benchmark.worst + ((benchmark.best - benchmark.worst) * cells[offset[row] + k]) / table.top;
    const curve = benchmark.grid.map((ability, k) => ({ ability, score: score(k) }));
    const models = benchmark.models.flatMap((model, k) =>
      cells[offset[row] + curve.length + k] > table.top
        ? []
        : [{ ability: benchmark.places[k], score: +score(curve.length + k).toFixed(2), model: table.models[model] }],
    );
    view.chosen = row;
    for (const line of document.querySelectorAll("#item-table tbody tr")) {
      if (+line.dataset.row === row) line.setAttribute("aria-current", "true");
      else line.removeAttribute("aria-current");
    }
    byId("item-title").textContent = `${benchmark.name}: ${table.item[row]}`;
    byId("item-reason").textContent = table.reason[row] || "Nothing is flagged.";
    byId("item-text").textContent = table.text[row];
    byId("item-note").textContent =
      `The line is the expected score; the dots are the scores of ${models.length} of the ${table.n[row]} models that ran it.`;
    return drawChart(byId("item-chart"), "item_curve", [...curve, ...models]);
  }

  function lineFor(row) {
    const line = document.createElement("tr");
    line.dataset.row = row;
    if (row === view.chosen) line.setAttribute("aria-current", "true");
    for (const header of headers) {
      const column = header.dataset.column;
      const value = table[column][row];
      const cell = line.insertCell();
      cell.className = header.className;
      const target = column === "item" ? cell.appendChild(document.createElement("button")) : cell;
      target.textContent = typeof value === "number" ? value.toFixed(2) : value;
      if (column === "flags") target.textContent = value.replaceAll(";", ", ").replaceAll("_", " ");
    }
    line.addEventListener("click", async () => {
      await showItem(row);
      byId("item-detail").scrollIntoView({ block: "nearest" });
    });
    return line;
  }

  function showPage(page) {
    const first = page * PAGE;
    const rows = view.rows.slice(first, first + PAGE);
    view.page = page;
    document.querySelector("#item-table tbody").replaceChildren(...rows.map(lineFor));
    byId("item-count").textContent = rows.length
      ? `${first + 1} to ${first + rows.length} of ${view.rows.length.toLocaleString("en")} items`
      : "No item matches.";
    byId("previous").disabled = page === 0;
    byId("next").disabled = first + PAGE >= view.rows.length;
  }

  function update() {
    const [words, benchmark, flag] = ["search", "benchmark", "flag"].map((id) => byId(id).value);
    const wanted = words.trim().toLowerCase();
    const values = table[view.column];
    const compare =
      typeof values[0] === "number" ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    const sign = view.descending ? -1 : 1;
    view.rows = [...owner.keys()]
      .filter((row) => benchmark === "" || owner[row] === +benchmark)
      .filter((row) => table.flags[row].includes(flag) && searchable[row].includes(wanted))
      .sort((a, b) => sign * compare(values[a], values[b]));
    for (const header of headers) {
      const order = view.descending ? "descending" : "ascending";
      header.setAttribute("aria-sort", header.dataset.column === view.column ? order : "none");
    }
    showPage(0);
  }

  for (const header of headers) {
    header.addEventListener("click", () => {
      const column = header.dataset.column;
      view.descending = column === view.column ? !view.descending : typeof table[column][0] === "number";
      view.column = column;
      update();
    });
  }
  for (const id of ["search", "benchmark", "flag"]) byId(id).addEventListener("input", update);
  byId("previous").addEventListener("click", () => showPage(view.page - 1));
  byId("next").addEventListener("click", () => showPage(view.page + 1));
  update();
  await showItem(view.rows[0]);
  document.body.dataset.explorer = "ready";
})();

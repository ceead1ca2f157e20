for (const frame of document.querySelectorAll(".sortable")) {
  const body = frame.querySelector("tbody");
  const headings = [...frame.querySelectorAll("th")];
  const collator = new Intl.Collator(undefined, { numeric: true });

  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const number = (text) => Number(text.replaceAll(",", ""));
    const compare = heading.classList.contains("n") ? (a, b) => number(a) - number(b) : collator.compare;
    const keyed = [...body.rows].map((row) => [row.cells[column].textContent, row]);
    // Blanks go last in either direction.
    keyed.sort(([a], [b]) => (a === "") - (b === "") || direction * compare(a, b));
    body.append(...keyed.map(([, row]) => row));
  }));

  frame.querySelector("input").addEventListener("input", (event) => {
    const wanted = event.target.value.trim().toLowerCase();
    for (const row of body.rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  });
}

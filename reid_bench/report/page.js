// A click on a heading sorts by its column; the next reverses that, and the third restores the suite's order.
// A row and the quoted lines under it share a tbody, so they move together.
for (const table of document.querySelectorAll("table")) {
  const bodies = [...table.tBodies];
  const headings = [...table.tHead.rows[1].cells];
  headings.forEach((heading, column) => {
    const orders = column ? ["descending", "ascending", null] : ["ascending", "descending", null];
    const text = (body) => body.rows[0].cells[column].textContent;
    const number = (body) => (text(body) === "base" ? 0 : parseFloat(text(body)));
    heading.addEventListener("click", () => {
      const order = orders[(orders.indexOf(heading.getAttribute("aria-sort")) + 1) % 3];
      const sign = order === "ascending" ? 1 : -1;
      const byName = (a, b) => sign * text(a).localeCompare(text(b), undefined, { numeric: true });
      const byNumber = (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
      for (const other of headings) other.removeAttribute("aria-sort");
      if (order) heading.setAttribute("aria-sort", order);
      table.append(...(order ? [...bodies].sort(column ? byNumber : byName) : bodies));
    });
  });
}

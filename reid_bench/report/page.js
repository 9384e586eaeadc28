// A click on a heading sorts by its column; the next reverses that, and the third restores the suite's order.
// A row and the quoted lines under it share a tbody, so they move together.
for (const table of document.querySelectorAll("table.scores")) {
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

// Browsers leave a partly covered heading where it is when it takes the focus.
for (const button of document.querySelectorAll("th:not(:first-child) button")) {
  button.addEventListener("focus", () => {
    if (button.matches(":focus-visible")) button.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

// A copy button takes its text from the link beside it, which saves the same text.
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // There is no clipboard API on a page served over plain HTTP.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return copied;
  }
}
for (const button of document.querySelectorAll("button.copy")) {
  button.addEventListener("click", async () => {
    const url = button.nextElementSibling.getAttribute("href");
    const copied = await copy(decodeURIComponent(url.slice(url.indexOf(",") + 1)));
    const status = button.parentElement.querySelector("[role=status]");
    status.textContent = copied ? `${button.textContent.replace("Copy ", "")} copied.` : "The browser refused. Use Save.";
  });
}

// A figure's files are made from the copies in the page, so its links work without the `figures` folder.
const bytes = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
for (const figure of document.querySelectorAll("figure")) {
  const [image, pdf, png] = ["img", "[data-pdf]", "[data-png]"].map((name) => figure.querySelector(name));
  const parts = pdf.dataset.pdf.split(" ");
  if (parts.length > 1) parts.splice(1, 0, image.src.split(",")[1]);
  pdf.href = URL.createObjectURL(new Blob(parts.map(bytes), { type: "application/pdf" }));
  png.href = image.src;
  const convert = () => {
    if (png.href.startsWith("data:image/png")) return;
    const canvas = Object.assign(document.createElement("canvas"), { width: image.naturalWidth, height: image.naturalHeight });
    canvas.getContext("2d").drawImage(image, 0, 0);
    png.href = canvas.toDataURL("image/png");
  };
  for (const event of ["click", "contextmenu"]) png.addEventListener(event, convert);

  // A click on a query opens its dialog. The buttons there and the arrow keys move to its neighbours.
  const dialogs = [...figure.querySelectorAll("dialog")];
  figure.querySelectorAll(".enlarge").forEach((button, place) => {
    const move = (by) => {
      dialogs[place].close();
      if (!by) return;
      const next = dialogs.at((place + by) % dialogs.length);
      next.showModal();
      next.querySelector(`[data-move="${by}"]`).focus();
    };
    button.addEventListener("click", () => dialogs[place].showModal());
    dialogs[place].addEventListener("click", ({ target }) => target.dataset.move && move(Number(target.dataset.move)));
    dialogs[place].addEventListener("keydown", ({ key }) => {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (by) move(by);
    });
  });
}

// Closed sections are printed too. The style sheet does this alone in recent browsers.
let opened = [];
addEventListener("beforeprint", () => {
  opened = [...opened, ...document.querySelectorAll("details:not([open])")];
  for (const details of opened) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of opened.splice(0)) details.open = false;
});

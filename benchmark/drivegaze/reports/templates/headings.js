// Table headings that stay in sight while the page scrolls.

/** CSS can do it alone only for a table that needs no sideways scroll. A wider one is moved from here. */
function placeHeadings() {
  for (const frame of document.querySelectorAll(".scroll")) {
    const table = frame.querySelector("table");
    const fits = frame.classList.toggle("fits", table.offsetWidth <= frame.clientWidth);
    const { top, height } = table.getBoundingClientRect();
    const drop = Math.max(0, Math.min(-top, height - table.tHead.offsetHeight));
    table.tHead.style.translate = fits ? "" : `0 ${drop}px`;
  }
}

addEventListener("scroll", placeHeadings);
addEventListener("resize", placeHeadings);

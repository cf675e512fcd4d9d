// Tables that keep their headings in sight, and show when they go on to the right.

/** CSS can do it alone only for a table that needs no sideways scroll. A wider one is moved from here. */
function placeHeadings() {
  for (const frame of document.querySelectorAll(".scroll")) {
    const table = frame.querySelector("table");
    const fits = frame.classList.toggle("fits", table.offsetWidth <= frame.clientWidth);
    frame.classList.toggle("continues", frame.scrollLeft + frame.clientWidth < table.offsetWidth - 1);
    const { top, height } = table.getBoundingClientRect();
    const drop = Math.max(0, Math.min(-top, height - table.tHead.offsetHeight));
    table.tHead.style.translate = fits ? "" : `0 ${drop}px`;
  }
}

addEventListener("scroll", placeHeadings, true);
addEventListener("resize", placeHeadings);

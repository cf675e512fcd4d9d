// One tooltip, which serves the pointer, the keyboard and a tap.

const tip = byId("tip");
const tips = new WeakMap();
let tipped = null;

function withTip(cell, title, pairs) {
  tips.set(cell, [title, pairs]);
  return cell;
}

function showTip(target) {
  tipped?.removeAttribute("aria-describedby");
  const cell = target?.closest?.("th, td");
  tipped = tips.has(cell) ? cell : null;
  tip.hidden = !tipped;
  if (!tipped) return;
  const [title, pairs] = tips.get(cell);
  tip.replaceChildren(h("strong", {}, title), facts(pairs));
  cell.setAttribute("aria-describedby", tip.id);
  tip.style.left = 0; // so that it takes its full width before it is measured
  const box = cell.getBoundingClientRect();
  const fitsBelow = box.bottom + tip.offsetHeight + 8 < innerHeight;
  const rightmost = document.documentElement.clientWidth - tip.offsetWidth - 8;
  tip.style.left = `${Math.max(8, Math.min(box.left, rightmost))}px`;
  tip.style.top = `${fitsBelow ? box.bottom + 4 : box.top - tip.offsetHeight - 4}px`;
}

addEventListener("focusin", (event) => showTip(event.target));
addEventListener("mousemove", (event) => tipped?.contains(event.target) || showTip(event.target));
addEventListener("keydown", (event) => event.key === "Escape" && showTip(null));
addEventListener("scroll", () => showTip(tipped === document.activeElement ? tipped : null), true);

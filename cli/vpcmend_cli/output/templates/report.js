// The page is complete without this script, which only helps with finding one's way in a large one.
const all = (selector) => [...document.querySelectorAll(selector)];
const [cards, wires, findings] = [all(".card"), all(".drawing path"), all(".finding")];
const [map, drawings, search, fit, matches] = ["map", "drawings", "search", "fit", "matches"].map((id) =>
  document.getElementById(id),
);

// Scrolls the map alone: scrollIntoView would also move the page away from the search box.
function centre(card) {
  const [inner, outer] = [card.getBoundingClientRect(), map.getBoundingClientRect()];
  map.scrollBy(
    inner.left + inner.width / 2 - outer.left - outer.width / 2,
    inner.top + inner.height / 2 - outer.top - outer.height / 2,
  );
}

// A peering or a VPN is only the middle of a link, so the trace goes on to its far end.
function trace(card) {
  const passed = new Set(card ? [card.id] : []);
  const touching = () => wires.filter((wire) => passed.has(wire.dataset.left) || passed.has(wire.dataset.right));
  const ends = (some) => some.flatMap((wire) => [wire.dataset.left, wire.dataset.right]);
  for (const id of ends(touching())) if (document.getElementById(id).matches(".pcx, .vpn")) passed.add(id);
  const traced = new Set(touching());
  const reached = new Set([...passed, ...ends([...traced])]);
  for (const wire of wires) wire.classList.toggle("traced", traced.has(wire));
  for (const other of cards) other.classList.toggle("traced", reached.has(other.id));
  map.classList.toggle("tracing", Boolean(card));
}

function overview(on) {
  fit.firstElementChild.checked = on;
  drawings.style.zoom = 1;
  if (on) drawings.style.zoom = Math.min(map.clientWidth / map.scrollWidth, map.clientHeight / map.scrollHeight);
}

function follow() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches(".finding")) {
    target.hidden = false;
    target.open = true;
    target.scrollIntoView();
  } else if (target?.matches(".card")) {
    trace(target);
    centre(target);
  }
}

let found = [];
search.hidden = false;
search.addEventListener("input", () => {
  const wanted = search.value.trim().toLowerCase();
  const has = (element) => element.textContent.toLowerCase().includes(wanted);
  for (const finding of findings) finding.hidden = !has(finding);
  if (matches) matches.textContent = wanted && `${findings.filter(has).length} of ${findings.length} match`;
  found = wanted ? cards.filter(has) : [];
  for (const card of cards) {
    card.classList.toggle("found", Boolean(wanted) && has(card));
    card.classList.toggle("faded", !has(card));
  }
  if (found.length) centre(found[0]);
});
search.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !found.length) return;
  found.push(found.shift());
  centre(found[0]);
});

if (map) {
  fit.hidden = map.scrollWidth <= map.clientWidth && map.scrollHeight <= map.clientHeight;
  fit.addEventListener("change", (event) => overview(event.target.checked));
  map.addEventListener("click", (event) => {
    const card = event.target.closest(".card");
    trace(card);
    if (card && fit.firstElementChild.checked) {
      overview(false);
      centre(card);
    }
  });
  map.addEventListener("keydown", (event) => event.key === "Enter" && event.target.click());
  // A tall drawing's top left corner is often empty, so start at the worst finding or at the drawing's root.
  const worst = document.querySelector('.finding a[href^="#map-"]');
  const start = worst ? document.getElementById(worst.hash.slice(1)) : cards[0];
  const [inner, outer] = [start.getBoundingClientRect(), map.getBoundingClientRect()];
  if (inner.bottom > outer.bottom || inner.right > outer.right) centre(start);
}
addEventListener("hashchange", follow);
follow();

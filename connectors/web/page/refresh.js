// Only what differs is changed, so the reader keeps their place, their selection and what they opened.
function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.nodeName === "DETAILS") fresh.open = old.open;
  if (old.isEqualNode(fresh)) return;
  for (const {name} of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  // A child with an id is matched by it, and the others in their order.
  const unnamed = [...old.childNodes].filter(child => !child.id);
  const named = new Map([...old.children].filter(child => child.id).map(child => [child.id, child]));
  const pairs = [...fresh.childNodes].map(child => [child.id ? named.get(child.id) : unnamed.shift(), child]);
  const kept = new Set(pairs.map(([before]) => before));
  for (const child of [...old.childNodes]) if (!kept.has(child)) child.remove();
  pairs.forEach(([before, child], place) => {
    if (!before || old.childNodes[place] !== before) old.insertBefore(before ?? child, old.childNodes[place] ?? null);
    if (before) update(before, child);
  });
}

// Whitespace between sections would shift when one comes or goes, and move the others with it.
function trimmed(main) {
  for (const child of [...main.childNodes]) if (child.nodeType === Node.TEXT_NODE) child.remove();
  return main;
}

async function refresh() {
  let fresh = null;
  try {
    const answer = await fetch(location.href, {signal: AbortSignal.timeout(5000)});
    fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("main");
  } catch {}
  document.getElementById("stale").hidden = fresh !== null;
  if (fresh) update(trimmed(document.querySelector("main")), trimmed(fresh));
  setTimeout(refresh, 2000);
}
setTimeout(refresh, 2000);

// Swapping the content, unlike reloading, keeps the reader's place and survives a restart.
async function refresh() {
  try {
    const answer = await fetch(location.href, {signal: AbortSignal.timeout(5000)});
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const fresh = page.querySelector("main");
    document.getElementById("stale").hidden = fresh !== null;
    if (fresh && getSelection().isCollapsed) document.querySelector("main").replaceWith(fresh);
  } catch {
    document.getElementById("stale").hidden = false;
  }
  setTimeout(refresh, 2000);
}
setTimeout(refresh, 2000);

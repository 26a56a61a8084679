// Keeps the console's pages current. The server renders everything; this only fetches and swaps it:
//
//   [data-part="URL"]  gets its content from URL, and again when a newer page gives another URL
//   [data-live]        is replaced by its namesake in a newer copy of the page
//   [data-swap]        is a link that changes only those two
(() => {
  "use strict";

  // A slow answer is asked for less often, so that an open page cannot hog the server.
  const restPerWork = 3;

  /** @param {number} milliseconds */
  const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

  /** @returns {Promise<unknown>} Settles once the tab is in sight. */
  async function inSight() {
    return document.hidden && new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }

  /**
   * @param {ParentNode} parent
   * @param {string} selector
   */
  const all = (parent, selector) => [.../** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll(selector))];

  /**
   * @param {string} url
   * @param {AbortSignal} [signal]
   * @returns {Promise<Document>} A page or a part. It fails with what the server gave as the problem.
   */
  async function fetchHTML(url, signal) {
    const response = await fetch(url, { signal });
    if (response.redirected) location.reload(); // the session has ended
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.redirected || !response.ok) throw new Error(page.getElementById("problem")?.textContent || response.statusText);
    return page;
  }

  /**
   * Replaces an element's content, keeping the focus, the ticks and the open folds.
   * @param {HTMLElement} element
   * @param {HTMLElement} source
   */
  function fill(element, source) {
    if (element.innerHTML === source.innerHTML) return;
    const focused = element.contains(document.activeElement) ? document.activeElement?.outerHTML : undefined;
    const ticked = all(element, ":checked").map((box) => box.outerHTML);
    const open = all(element, "details[open] > summary").map((summary) => summary.firstChild?.textContent);
    element.replaceChildren(...source.childNodes);
    for (const control of all(element, "a, button, input, summary")) {
      if (control.outerHTML === focused) control.focus({ preventScroll: true });
      if (control instanceof HTMLInputElement) control.checked = ticked.includes(control.outerHTML);
      if (control.matches("summary") && open.includes(control.firstChild?.textContent)) control.parentElement?.setAttribute("open", "");
    }
  }

  /**
   * Adds children by id, and leaves the others alone: someone may be typing in them.
   * A form that has gone keeps its place, or the next one's Approve would slide under the pointer.
   * @param {HTMLElement} element
   * @param {HTMLElement} source
   */
  function matchChildren(element, source) {
    const wanted = [...source.children];
    for (const child of [...element.children]) {
      const gone = !wanted.some(({ id }) => id === child.id);
      if (child instanceof HTMLFormElement) child.inert = gone;
      else if (gone) child.remove();
    }
    element.append(...wanted.filter(({ id }) => !document.getElementById(id)));
  }

  /**
   * @param {HTMLElement} part
   * @param {string} className
   * @param {string} text - It stands in for the content.
   */
  function say(part, className, text) {
    part.replaceChildren(Object.assign(document.createElement("p"), { className, textContent: text }));
  }

  /**
   * @param {HTMLElement} part
   * @param {string} url
   */
  async function load(part, url) {
    try {
      fill(part, (await fetchHTML(url)).body);
    } catch (error) {
      say(part, "notice fail", `This could not be loaded: ${error instanceof Error ? error.message : error}`);
    }
  }

  /** @type {WeakMap<HTMLElement, string>} The URL that each part was last loaded from. */
  const loaded = new WeakMap();
  /** @type {WeakSet<HTMLElement>} */
  const busy = new WeakSet();

  /** @param {HTMLElement} part */
  async function keepUp(part) {
    if (busy.has(part)) return;
    busy.add(part);
    if (!loaded.has(part) && part.dataset.expires) renew(part);
    if (!loaded.has(part) && "loaded" in part.dataset) loaded.set(part, part.dataset.part || "");
    while (part.dataset.part && loaded.get(part) !== part.dataset.part) {
      const start = performance.now();
      loaded.set(part, part.dataset.part);
      await load(part, part.dataset.part);
      await sleep(restPerWork * (performance.now() - start));
    }
    busy.delete(part);
  }

  /** @param {HTMLElement} part - What it says holds only for a while, as a seal's state does. */
  async function renew(part) {
    while (part.isConnected) {
      await sleep(Number(part.dataset.expires));
      const withdraw = setTimeout(() => say(part, "loading", "Checking again…"), document.hidden ? 0 : 3000);
      await inSight();
      await load(part, part.dataset.part || "");
      clearTimeout(withdraw);
    }
  }

  let newest = new AbortController();
  let shownQuery = location.search;

  // It calls off the one before, or each letter of a search would leave the server reading the whole run.
  async function refresh() {
    newest.abort();
    newest = new AbortController();
    const { signal } = newest;
    const page = await fetchHTML(location.href, signal).catch(() => null);
    if (signal.aborted) return;
    document.getElementById("offline")?.toggleAttribute("hidden", page !== null);
    if (!page) return;
    document.body.dataset.refresh = page.body.dataset.refresh;
    for (const fresh of all(page, "[data-part]")) document.getElementById(fresh.id)?.setAttribute("data-part", fresh.dataset.part || "");
    for (const fresh of all(page, "[data-live]")) {
      const shown = document.getElementById(fresh.id);
      if (!shown) continue;
      shown.className = fresh.className;
      (fresh.dataset.live === "children" ? matchChildren : fill)(shown, fresh);
    }
    all(document, "[data-part]").forEach(keepUp);
  }

  async function follow() {
    for (let took = 0; Number(document.body.dataset.refresh) > 0; ) {
      await sleep(Math.max(Number(document.body.dataset.refresh), restPerWork * took));
      await inSight();
      const start = performance.now();
      await refresh();
      took = performance.now() - start;
    }
  }

  /** @param {HTMLInputElement} box */
  function search(box) {
    const url = new URL(location.href);
    for (const name of ["from", "before", "page", box.name]) url.searchParams.delete(name);
    if (box.value) url.searchParams.set(box.name, box.value);
    history.replaceState(null, "", url);
    shownQuery = location.search;
    refresh();
  }

  /** @param {MouseEvent} event */
  async function onClick(event) {
    const link = event.target instanceof Element && event.target.closest("a[data-swap], a[data-reload]");
    if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const part = link.closest("[data-part]");
    if (part instanceof HTMLElement) {
      say(part, "loading", "Checking again…");
      return load(part, link.href);
    }
    const list = link.closest(".pager")?.closest(".card");
    history.pushState(null, "", link.href);
    shownQuery = location.search;
    await refresh();
    (list?.isConnected ? list : list && document.body)?.scrollIntoView();
  }

  // The key is in the fragment of the printed link, which no server or log sees.
  function signIn() {
    const form = document.forms.namedItem("login");
    const key = /^#key=(.+)/.exec(location.hash)?.[1];
    if (!form || !key) return;
    history.replaceState(null, "", location.pathname + location.search);
    /** @type {HTMLInputElement} */ (form.elements.namedItem("key")).value = decodeURIComponent(key);
    form.submit();
  }

  let typing = 0;

  addEventListener("click", onClick);
  addEventListener("hashchange", signIn);
  addEventListener("popstate", () => location.search !== shownQuery && location.reload());
  addEventListener("input", ({ target }) => {
    if (!(target instanceof HTMLInputElement) || target.type !== "search") return;
    clearTimeout(typing);
    typing = setTimeout(search, 150, target);
  });
  addEventListener("submit", (event) => {
    if (event.target instanceof Element && event.target.matches("[role=search]")) event.preventDefault();
  });
  addEventListener("DOMContentLoaded", () => {
    signIn();
    all(document, "[data-part]").forEach(keepUp);
    follow();
  });
})();

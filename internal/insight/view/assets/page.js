// What the console and the HTML report both do: the theme, local times, copying and the keys.
(() => {
  "use strict";
  const root = document.documentElement;

  /** @param {() => void} use - A page opened from a file or in a sandbox may have no storage. */
  function withStorage(use) {
    try {
      use();
    } catch {
      // The theme then lasts as long as the page.
    }
  }

  function switchTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = theme;
    withStorage(() => (theme === system ? localStorage.removeItem("theme") : localStorage.setItem("theme", theme)));
  }

  // The text goes in a shadow root, so that the element stays equal to what the server sent.
  class LocalTime extends HTMLElement {
    connectedCallback() {
      const time = new Date(this.getAttribute("datetime") || "");
      const year = time.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
      (this.shadowRoot || this.attachShadow({ mode: "open" })).textContent = this.hasAttribute("clock")
        ? time.toLocaleTimeString([], { hourCycle: "h23" })
        : time.toLocaleString([], { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
    }
  }

  /** @param {Element} element - It is brought out of any folds. */
  function reveal(element) {
    for (let fold = element.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) {
      fold.open = true;
    }
  }

  function revealTarget() {
    const target = document.getElementById(location.hash.slice(1));
    if (!target) return;
    reveal(target);
    target.querySelector(":scope > .what > .exchange")?.setAttribute("open", "");
    target.scrollIntoView({ block: "start" });
  }

  /** @param {Element} button - It copies the nearest [data-copied]. */
  async function copy(button) {
    const source = button.parentElement?.querySelector("[data-copied]");
    if (!source) return;
    const label = button.textContent;
    try {
      await navigator.clipboard.writeText(source.textContent || "");
      button.textContent = "Copied";
    } catch {
      // Plain HTTP has no clipboard, except on this machine.
      reveal(source);
      getSelection()?.selectAllChildren(source);
      button.textContent = "Selected: copy it";
    }
    button.removeAttribute("data-copy");
    setTimeout(() => {
      button.textContent = label;
      button.setAttribute("data-copy", "");
    }, 1500);
  }

  /** @param {number} by - How many rows the focus moves. */
  function moveFocus(by) {
    const all = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-row]"));
    const rows = [...all].filter((row) => row.checkVisibility());
    rows[Math.max(0, rows.findIndex((row) => row === document.activeElement) + by)]?.focus();
  }

  let prefix = "";

  /** @param {KeyboardEvent} event - It works the element whose data-key it spells. */
  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.target instanceof HTMLElement)) return;
    if (event.target.matches("input:not([type=checkbox]), textarea, select")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const keys = prefix + event.key;
    prefix = keys === "g" ? "g " : "";
    if (keys === "j" || keys === "k") return moveFocus(keys === "j" ? 1 : -1);
    const bound = document.querySelector(`[data-key="${CSS.escape(keys)}"]`);
    if (!(bound instanceof HTMLElement)) return;
    event.preventDefault();
    if (bound instanceof HTMLInputElement) bound.focus();
    else bound.click();
  }

  withStorage(() => {
    const theme = localStorage.getItem("theme");
    if (theme) root.dataset.theme = theme;
  });
  customElements.define("local-time", LocalTime);
  addEventListener("DOMContentLoaded", revealTarget);
  addEventListener("hashchange", revealTarget);
  addEventListener("keydown", onKey);
  addEventListener("click", ({ target }) => {
    if (!(target instanceof Element)) return;
    if (target.closest("[data-theme-switch]")) switchTheme();
    if (target.matches("[data-copy]")) copy(target);
  });
})();

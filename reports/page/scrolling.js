// Many systems hide their scroll bars, so a box that scrolls says in words where it has more.

const arrows = { left: "←", right: "→", up: "↑", down: "↓" };

// withCues wraps a box, in its place if it has one. words may give each side a text, or a
// function for one. The cues take no focus, since the keyboard scrolls the box itself.
function withCues(box, words = {}) {
  const cue = (side, x, y) => {
    const click = () => box.scrollBy({ left: (x * box.clientWidth) / 2, top: y * box.clientHeight * 0.8 });
    return h("button", { type: "button", tabindex: -1, "data-side": side, click, mousedown: (event) => event.preventDefault() });
  };
  const across = h("div", { class: "cues", "aria-hidden": true, hidden: "" }, cue("left", -1, 0), cue("right", 1, 0));
  const along = h("div", { class: "cues", "aria-hidden": true, hidden: "" }, cue("down", 0, 1), cue("up", 0, -1));
  const update = () => {
    const wide = box.scrollWidth - box.clientWidth, tall = box.scrollHeight - box.clientHeight;
    const beyond = { left: box.scrollLeft, right: wide - box.scrollLeft, up: box.scrollTop, down: tall - box.scrollTop };
    const texts = Object.keys(beyond).map((side) => [side, typeof words[side] === "function" ? words[side]() : (words[side] ?? "more")]);
    across.hidden = wide <= 1;
    along.hidden = tall <= 1;
    for (const [side, text] of texts) {
      Object.assign(wrapper.querySelector(`[data-side=${side}]`), { disabled: beyond[side] <= 1, textContent: `${arrows[side]} ${text}` });
    }
  };
  const wrapper = h("div", { class: "cued" });
  box.replaceWith(wrapper);
  wrapper.append(across, box, along);
  box.addEventListener("scroll", update, { passive: true });
  new MutationObserver(update).observe(box, { childList: true });
  // A cue that appears changes sizes, which an observer of sizes may not do itself.
  new ResizeObserver(() => setTimeout(update)).observe(box);
  return wrapper;
}

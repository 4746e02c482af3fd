// This follows porcupine's own script in the frame, and draws with its render.

function drawCalls() {
  const { calls, rows, failing } = JSON.parse(document.getElementById("data").textContent);
  render({ Partitions: [calls], Annotations: [] });
  const picture = document.querySelector("#canvas > svg");
  const boxes = picture.querySelectorAll(".history-rect");
  for (const place of failing) boxes[place].classList.add("failing");

  // Porcupine labels a row with its place, and lets the label scroll away.
  const [width, height] = ["width", "height"].map((side) => Number(picture.getAttribute(side)));
  const margin = 64, smallest = 0.8, fullWidth = width + margin;
  const labels = svgadd(picture, "g", { id: "labels" });
  svgadd(labels, "rect", { x: -margin, width: margin + 24, height });
  picture.firstChild.querySelectorAll("text").forEach((label, row) => {
    label.textContent = rows[row];
    label.setAttribute("x", 18);
    labels.append(label);
  });
  const scale = Math.max(smallest, Math.min(1, (document.documentElement.clientWidth - 16) / fullWidth));
  svgattr(picture, { viewBox: `${-margin} 0 ${fullWidth} ${height}`, width: fullWidth * scale, height: height * scale });

  const cue = document.getElementById("legend");
  const follow = () => {
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = document.documentElement;
    const more = [[scrollX, "← earlier"], [scrollWidth - clientWidth - scrollX, "later →"], [scrollY, "↑ more rows"], [scrollHeight - clientHeight - scrollY, "↓ more rows"]];
    cue.textContent = more.filter(([hidden]) => hidden > 12).map(([, words]) => words).join("   ");
    labels.setAttribute("transform", `translate(${scrollX / scale} 0)`);
  };
  // scrollIntoView would move the page around the frame too.
  const words = boxes[failing[0]]?.nextSibling.getBoundingClientRect();
  const room = document.documentElement.clientWidth, afterLabels = (margin + 32) * scale;
  if (words) scrollTo(Math.min(words.right + 24 - room, words.left - afterLabels), words.top - innerHeight / 2);
  follow();
  addEventListener("scroll", follow);
  addEventListener("resize", follow);
}

// Porcupine measures its text, so it has to wait for the frame to be laid out.
(function whenLaidOut() {
  if (document.querySelector("text").getBBox().width) drawCalls();
  else setTimeout(whenLaidOut, 50);
})();

// A key that is pressed in a frame does not reach the page around it.
addEventListener("keydown", ({ key }) => key === "Escape" && parent.postMessage("close", "*"));

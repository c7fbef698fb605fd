const all = (selector) => [...document.querySelectorAll(selector)];
const slider = document.getElementById("threshold");
const canvas = document.getElementById("plan");
const ticks = all("header input[type=checkbox]");
const figures = all("figure");

// At the slider's first place the counts are the tables', whose threshold has more decimals.
const passes = (object) =>
  Number(slider.value) === Number(slider.defaultValue)
    ? object < data.counted
    : data.scores[object] >= Number(slider.value);
const isShown = (object) => passes(object) && ticks[data.labels[object]].checked;

function update() {
  const counts = colours.map(() => 0);
  data.labels.forEach((label, object) => (counts[label] += passes(object)));
  all(".count").forEach((cell, label) => (cell.textContent = counts[label]));
  figures.forEach((figure, object) => (figure.hidden = !isShown(object)));
  document.getElementById("shown").value = Number(slider.value).toFixed(2);
  if (canvas) draw();
}

// The view: metres east and north of its middle, and pixels for each metre.
let east = 0, north = 0, zoom = 1;
const onScreen = ([x, y]) => [
  canvas.clientWidth / 2 + (x - east) * zoom,
  canvas.clientHeight / 2 - (y - north) * zoom,
];

function fit() {
  const points = [...data.route, ...data.points];
  const [[left, right], [bottom, top]] = [0, 1].map((axis) =>
    [Math.min, Math.max].map((pick) => points.reduce((a, p) => pick(a, p[axis]), points[0][axis])),
  );
  [east, north] = [(left + right) / 2, (bottom + top) / 2];
  zoom = 0.85 * Math.min(canvas.clientWidth / (right - left + 20), canvas.clientHeight / (top - bottom + 20));
}

function draw() {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const circle = (point, radius) => {
    pen.beginPath();
    pen.arc(...onScreen(point), radius, 0, 2 * Math.PI);
  };
  pen.strokeStyle = pen.fillStyle = "#93a4b1";
  pen.beginPath();
  data.route.forEach((point) => pen.lineTo(...onScreen(point)));
  pen.stroke();
  data.route.map(onScreen).forEach(([x, y]) => pen.fillRect(x - 2, y - 2, 4, 4));

  data.placed.forEach((object, row) => {
    if (!isShown(object)) return;
    pen.strokeStyle = `${colours[data.labels[object]]}55`;
    pen.fillStyle = colours[data.labels[object]];
    circle(data.points[row], data.points[row][2] * zoom);
    pen.stroke();
    circle(data.points[row], 4);
    pen.fill();
  });

  const metres = 10 ** Math.floor(Math.log10(300 / zoom));
  pen.fillStyle = "#fff";
  pen.font = "13px system-ui, sans-serif";
  pen.fillRect(16, canvas.clientHeight - 16, metres * zoom, 3);
  pen.fillText(`${metres} m`, 16, canvas.clientHeight - 22);
}

if (canvas) {
  let dragged = 0;
  canvas.onpointerdown = () => (dragged = 0);
  canvas.onpointermove = ({ buttons, movementX, movementY }) => {
    if (!buttons) return;
    dragged += Math.hypot(movementX, movementY);
    [east, north] = [east - movementX / zoom, north + movementY / zoom];
    draw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom *= event.deltaY < 0 ? 1.25 : 0.8;
    draw();
  };
  canvas.onclick = ({ offsetX, offsetY }) => {
    let nearest = 12, chosen = null;
    data.placed.forEach((object, row) => {
      const [x, y] = onScreen(data.points[row]);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (isShown(object) && distance < nearest) [nearest, chosen] = [distance, object];
    });
    if (chosen !== null && dragged < 5) location.hash = `object${chosen + 1}`;
  };
  onresize = draw;
  fit();
}
all("header input").forEach((input) => (input.oninput = update));
update();

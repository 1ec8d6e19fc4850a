// A gamepad in the browser's standard layout, with the buttons of the rig's usual one.

const DEAD_ZONE = 0.15;
const BUTTONS = { 0: "accept", 1: "reject", 2: "start", 5: "gripper", 8: "stop" };
const HOLD = 4;

// Gives a function that reads the sticks, and calls `press(name)` for each button that went down.
export function gamepad(press) {
  let down = null;
  return () => {
    const pad = document.hasFocus() && !document.hidden && navigator.getGamepads?.().find((one) => one?.mapping === "standard");
    // The press that wakes a pad, or that was made in another window, is no order.
    const before = down;
    down = pad ? pad.buttons.map((one) => one.pressed) : null;
    if (!pad) return {};
    for (const [at, name] of Object.entries(BUTTONS)) if (before && down[at] && !before[at]) press(name);
    const [right, back, clockwise, lower] = pad.axes.map((value) => (Math.abs(value) > DEAD_ZONE ? value : 0));
    return { right, away: -back, turn: -clockwise, up: -lower, hold: down[HOLD] };
  };
}

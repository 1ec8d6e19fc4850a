// The scenario's state in an operator's words. The header, Live and Record all say the same.

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const CAMERA_ALARM = /^camera '.*?' (has moved|is covered|is partly blocked)/;
const MODES = { disarmed: ["Disarmed", "warn"], holding: ["Armed", "ok"], driving: ["Moving", "info"], stopped: ["Stopped", "bad"] };
const REASONS = { armed: "Holding still", "teleop let go": "Holding still", "policy let go": "Holding still", "homing is driving": "On its way home", disarmed: "Nothing is sent to the arm" };

// { title, reason, tone }
export function gateOf(scenario) {
  const { gate, phase } = scenario;
  if (phase === "ending") return { title: "Ending", reason: "The arm stops first", tone: "warn" };
  if (!scenario.has_gate) return { title: "Cameras only", reason: "This scenario has no arm", tone: "info" };
  if (!gate) return { title: "Starting", reason: "No word from the gate yet", tone: "warn" };
  if (!scenario.linked) return { title: "Unknown", reason: "The console has lost its link to the robot", tone: "bad" };
  if (gate.silent) return { title: "Unknown", reason: "The gate has gone silent", tone: "bad" };
  if (isSettingScene(scenario)) return { title: "Resetting", reason: "The simulator sets the scene", tone: "info" };
  const [title, tone] = MODES[gate.mode];
  // The gate keeps the reason of a stop until it is armed.
  const repaired = CAMERA_ALARM.test(gate.reason) && scenario.verdict && !scenario.verdict.fault;
  const reason = repaired ? "The cameras are in order again" : REASONS[gate.reason] ?? sentence(gate.reason);
  return { title, reason: gate.dry_run ? `${reason}. This is a dry run` : reason, tone: repaired ? "warn" : tone };
}

// The simulator disarms the gate for that moment, and nobody needs to answer.
const isSettingScene = (scenario) =>
  scenario.automatic && scenario.gate.mode === "disarmed" && sessionOf(scenario)?.message === "Waiting for the simulator";

// The status of the node that the buttons are for, with its name.
export function sessionOf(scenario) {
  const replaying = scenario.replay && !["idle", "finished"].includes(scenario.replay.phase);
  const node = replaying ? "replay" : ["policy", "recorder", "replay"].find((name) => scenario[name]);
  return node ? { node, ...scenario[node] } : null;
}

export function countOf({ node, phase, episodes, successes, assisted, planned }) {
  if (node === "recorder") return `${episodes} saved`;
  const number = phase === "finished" ? episodes : Math.min(episodes + 1, planned || Infinity);
  const good = episodes ? ` · ${successes} ${node === "policy" ? "succeeded in all" : "good"}` : "";
  return `${node === "policy" ? "Trial" : "Replay"} ${number}${planned ? ` of ${planned}` : ""}${good}${assisted ? ` · ${assisted} assisted` : ""}`;
}

const ANSWERS = {
  recorder: { waiting: ["recorder/start"], running: ["recorder/save", "recorder/discard"], ended: ["recorder/save", "recorder/discard"] },
  policy: { waiting: ["policy/confirm"], running: ["policy/success", "policy/failure"] },
  replay: { waiting: ["replay/confirm", "replay/point"], running: ["replay/reject"] },
};

const UNATTENDED = "Once armed, trials follow one another. One that Stop cuts short counts as a failure, so pause them instead.";

// { message, outcome, count, succeeded, answers }. The first of the `answers` is the expected one.
export function promptOf(scenario) {
  const { gate } = scenario;
  const session = sessionOf(scenario);
  const usable = gate && !gate.silent && scenario.linked && scenario.phase === "running";
  const unarmed = usable && ["disarmed", "stopped"].includes(gate.mode) && !isSettingScene(scenario);
  const recording = session?.node === "recorder" && ["running", "ended"].includes(session.phase);
  const succeeded = Boolean(recording && scenario.scene?.success);
  const judged = scenario.automatic && session?.node === "policy";
  const answers = [
    usable && !unarmed && session?.taken_over && "handBack",
    ...(unarmed && !recording ? ["gate/arm"] : (usable && !judged && ANSWERS[session?.node]?.[session.phase]) || []),
    usable && session?.paused && "policy/resume",
    usable && judged && !unarmed && !session.paused && "policy/pause",
    usable && session?.saved && !recording && "undo",
    usable && gate.mode === "holding" && session?.phase !== "running" && !judged && "gate/home",
    usable && !scenario.simulated && ["holding", "stopped"].includes(gate.mode) && !recording && "gate/disarm",
  ];
  const outcome = session && !session.message.includes(session.outcome) ? session.outcome : null;
  return {
    message: succeeded ? "The task has succeeded. Save it." : messageOf(scenario, session, unarmed && !recording),
    outcome: outcome || (judged && !session.episodes ? UNATTENDED : null),
    count: session && scenario.phase === "running" ? countOf(session) : null,
    succeeded,
    answers: answers.filter(Boolean),
  };
}

const TASKS = { lift: "lift the cube", stack: "put the red cube on the green one", door: "open the door", square: "put the nut on the square peg" };
const taskOf = ({ task }) => (Object.hasOwn(TASKS, task) ? TASKS[task] : `do the task '${task}'`);

function messageOf(scenario, session, unarmed) {
  if (scenario.phase !== "running") return `${sentence(scenario.phase)} the scenario`;
  const fault = scenario.verdict?.fault;
  if (fault && session?.node === "policy" && session.phase === "blocked") return "The policy waits until its cameras are repaired";
  if (unarmed && !session?.message.startsWith("Waiting: ")) return "Press Arm to let the robot move";
  if (session?.node === "recorder" && session.phase === "waiting" && scenario.automatic && !session.message.includes("Not yet")) {
    return `Press Start, then ${taskOf(scenario)}`;
  }
  if (session?.node === "recorder" && session.phase === "running" && scenario.automatic) return `Recording: ${taskOf(scenario)}`;
  return session?.message ?? "Nothing is waiting for you";
}

// Each thing that is wrong, as { name, tone, text }.
export function troublesOf(scenario) {
  if (scenario.phase !== "running") return [];
  const again = "end the scenario and start it again";
  if (!scenario.linked) return [{ name: "console", tone: "bad", text: "It has lost its link to the robot, and is making a new one. Until then, Stop cannot get through." }];
  const troubles = Object.entries(scenario.health).flatMap(([name, { level, message }]) => {
    const silent = level === "silent" || (name === "gate" && scenario.gate?.silent);
    if (silent && !scenario.helpers.includes(name)) {
      return { name, tone: "bad", text: `It has gone silent. If it does not come back, ${again}.` };
    }
    // The gate's state is shown by itself, and so is the monitor's alarm when others repeat it.
    const repeated = name === "policy" && [scenario.verdict?.fault, "a replay is under way", "trials are paused"].some((why) => why && message.includes(why));
    return name !== "gate" && !repeated && ["warn", "bad"].includes(level) ? { name, tone: level, text: sentence(message) } : [];
  });
  if (scenario.has_gate && !scenario.tool && !scenario.simulated) {
    troubles.push({ name: "arm", tone: "warn", text: "No usable state comes from it. Start its driver, or see Set up." });
  }
  if (scenario.gates > 1) troubles.push({ name: "gate", tone: "bad", text: "Two scenarios are on this network, and hear each other. End one." });
  return troubles;
}

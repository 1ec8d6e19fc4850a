// Which step is on show. It waits for the pictures, so a slow link only slows the film.

import { lastUpTo } from "../plot.js";

// A longer gap in the recording would look like a hang.
const LONGEST_STEP_S = 1;
const REST_AT_END_S = 0.8;

export class Playhead {
  step = 0;
  speed = 1;
  playing = false;
  #clock_s = [0];
  #now_s = 0;
  #shown = null;
  #running = false;

  // `show(step)` draws a step, and `changed(error)` is told of each start and stop.
  constructor(times_s, { show, changed, loop, signal }) {
    Object.assign(this, { show, changed, loop, signal, last: times_s.length - 1 });
    for (let step = 1; step <= this.last; step++) {
      const interval_s = Math.min(Math.max(times_s[step] - times_s[step - 1], 0), LONGEST_STEP_S);
      this.#clock_s.push(this.#clock_s.at(-1) + interval_s);
    }
  }

  play() {
    this.#go(this.step === this.last ? 0 : this.step, true);
  }

  seek(step) {
    this.#go(Math.min(Math.max(step, 0), this.last), false);
  }

  toggle() {
    if (this.playing) this.seek(this.step);
    else this.play();
  }

  #go(step, playing) {
    Object.assign(this, { step, playing });
    this.#now_s = this.#clock_s[step];
    this.changed();
    if (!this.#running) this.#run();
  }

  async #run() {
    this.#running = true;
    try {
      for (let then = performance.now(); !this.signal.aborted; ) {
        const { step } = this;
        if (step !== this.#shown) await this.show(step);
        this.#shown = step;
        if (!this.playing && step === this.step) break;
        const now = await new Promise(requestAnimationFrame);
        if (this.playing) this.#advance(Math.min(Math.max(now - then, 0) / 1000, 0.15));
        then = now;
      }
    } catch (error) {
      this.playing = false;
      if (!this.signal.aborted) this.changed(error);
    }
    this.#running = false;
  }

  #advance(seconds) {
    this.#now_s += seconds * this.speed;
    const over_s = (this.#now_s - this.#clock_s[this.last]) / this.speed;
    if (over_s >= 0 && !this.loop) return this.seek(this.last);
    if (over_s > REST_AT_END_S) this.#now_s = 0;
    this.step = lastUpTo(this.#clock_s, this.#now_s);
  }
}

// Where the reader is in the run. Computing is cut into slices, one a frame, so that the tab never freezes.

const SLICE_MS = 6;
// For the scrubber's length, the run is computed to this tick, or twice as far as the reader has come.
const FIRST_HORIZON = 10_000;

class Player {
  playing = false;
  /** In ticks a second. */
  speed = 1;
  /** Why the last move stopped short: at the "fault", at the "horizon" on its way to the end, or null. */
  stop = null;
  #goal = null;
  #owed = 0;
  #lastFrame = null;
  #scheduled = false;

  /** `onChange` is called once a frame, for as long as anything is going on. */
  constructor(onChange) {
    this.onChange = onChange;
  }

  get busy() {
    return this.#goal !== null;
  }

  get exploring() {
    const { ending, tick } = this.timeline.furthest;
    return !ending && tick < this.horizon;
  }

  start(timeline) {
    this.timeline = timeline;
    this.moment = timeline.furthest;
    this.horizon = FIRST_HORIZON;
    this.stop = null;
    this.pause();
  }

  pause() {
    this.playing = false;
    this.#goal = null;
    this.#schedule();
  }

  toggle() {
    if (this.playing) return this.pause();
    if (this.moment.ending) this.toTick(0);
    this.playing = true;
    this.#owed = 1;
    this.#lastFrame = null;
    this.#schedule();
  }

  /** Straight there, even past a fault. */
  toTick(tick) {
    this.#go({ ...this.#tickGoal(tick), passesFault: true });
  }

  /** To the halt, or as far as the run is being computed. */
  toEnd() {
    this.#go({ ...this.#tickGoal(this.horizon), seeksEnd: true });
  }

  byTicks(count) {
    this.#go(this.#tickGoal((this.#goal?.tick ?? this.moment.tick) + count));
  }

  /** To where the next step begins (1), or the last one began (-1). */
  byStep(direction) {
    const { tick, begun, x, landmark } = this.moment;
    const midStep = !x.pattern.beginsStep || landmark.tick !== tick;
    const wanted = (this.#goal?.begun ?? begun + (direction < 0 && midStep)) + direction;
    // An edited net may never begin another.
    const overdue = tick + this.timeline.ticksFor(Math.max(1, wanted - begun));
    this.#go({ begun: wanted, reached: (moment) => moment.begun >= wanted || moment.tick >= overdue });
  }

  #tickGoal(tick) {
    return { tick, reached: (moment) => moment.tick >= tick };
  }

  #go(goal) {
    this.playing = false;
    this.stop = null;
    this.#goal = goal;
    this.#pursue(performance.now() + SLICE_MS);
    this.#schedule();
  }

  #pursue(deadline) {
    const { timeline } = this;
    const { reached, passesFault, seeksEnd } = this.#goal;
    const wary = !passesFault && !timeline.faultBy(this.moment);
    const broken = (moment) => wary && timeline.faultBy(moment);
    const found = timeline.seek((moment) => reached(moment) || broken(moment), deadline);
    if (!found) return;
    this.moment = found;
    this.#goal = null;
    this.stop = broken(found) ? "fault" : seeksEnd && !found.ending ? "horizon" : null;
    this.horizon = Math.max(this.horizon, 2 * found.tick);
    if (found.ending || this.stop) this.playing = false;
  }

  #schedule() {
    if (!this.#scheduled) requestAnimationFrame((now) => this.#frame(now));
    this.#scheduled = true;
  }

  #frame(now) {
    this.#scheduled = false;
    const deadline = performance.now() + SLICE_MS;
    if (this.playing) this.#play(now);
    if (this.#goal) this.#pursue(deadline);
    this.timeline.explore(this.horizon, deadline);
    this.onChange();
    if (this.playing || this.busy || this.exploring) this.#schedule();
  }

  /** Time that a slow net or a hidden tab has lost is not made up for. */
  #play(now) {
    const seconds = Math.min(0.05, (now - (this.#lastFrame ?? now)) / 1000);
    this.#lastFrame = now;
    if (this.#goal) return;
    this.#owed += seconds * this.speed;
    const tick = this.moment.tick + Math.floor(this.#owed);
    this.#owed %= 1;
    if (tick > this.moment.tick) this.#goal = this.#tickGoal(tick);
  }
}

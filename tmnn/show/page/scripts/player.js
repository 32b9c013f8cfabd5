// Where the reader is in the run. Computing is cut into slices, one a frame, so that the tab never freezes.

const SLICE_MS = 6;
// For the scrubber's length, the run is computed to this tick, or twice as far as the reader has come.
const FIRST_HORIZON = 10_000;
const SHORTEST_SCRUBBER = 20;

/** It shows a `moment` of a `timeline`. `searched` is the result of the search that chose any guesses. */
class Player {
  playing = false;
  /** In ticks a second. */
  speed = 1;
  /** Why the last move stopped short: at the "fault", at the "horizon" on its way to the end, or null. */
  stop = null;
  /** The search that is under way, or null. Moves wait for it. */
  search = null;
  /** The move that is under way, or null. It ends at the first moment that has `reached` it, or at a `share`. */
  #goal = null;
  /** While playing, the ticks that are due. That is mostly a fraction of one. */
  #due = 0;
  #lastFrame = null;
  #nextFrame;
  #furthestShown = 0;

  /** `onChange` is called once a frame, for as long as anything is going on. */
  constructor(net, decoder, onChange) {
    Object.assign(this, { net, decoder, onChange });
    this.#start(net.loaded.map((stack) => [...stack]), net.searched);
    this.pause();
  }

  get busy() {
    return this.#goal !== null || this.search !== null;
  }

  get horizon() {
    return Math.max(FIRST_HORIZON, 2 * this.#furthestShown);
  }

  get exploring() {
    return !this.timeline.furthest.ending && this.length < this.#reach;
  }

  /** The scrubber's last tick. */
  get length() {
    return Math.min(this.timeline.furthest.tick, this.#reach);
  }

  /** How far the scrubber may reach. On a net that breaks, the ticks around the fault are what matters. */
  get #reach() {
    const fault = this.timeline.faultBy(this.timeline.furthest);
    return fault ? Math.max(2 * Math.max(fault.tick, this.#furthestShown), SHORTEST_SCRUBBER) : this.horizon;
  }

  /** Starts the run of a typed input. A net with guesses shows that input until its path has been searched for. */
  load(stacks) {
    this.#start(this.net.guesses ? stacks.with(-1, []) : stacks, null);
    if (this.net.guesses) this.search = new Search(this.net, this.decoder, stacks);
    this.pause();
  }

  pause() {
    this.#go(null);
  }

  toggle() {
    if (this.playing) return this.pause();
    if (this.moment.ending) this.toTick(0);
    this.playing = true;
    this.#due = 1;
    this.#lastFrame = null;
    this.#schedule();
  }

  /** Straight there, even past a fault. */
  toTick(tick) {
    this.#go({ ...this.#tickGoal(tick), passesFault: true });
  }

  /** To this share of the run's length, as soon as that length is known. */
  toShare(share) {
    this.#go({ share });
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
    const { tick, stepsBegun, x, snapshot } = this.moment;
    const midStep = !x.pattern.beginsStep || snapshot.tick !== tick;
    const wanted = (this.#goal?.stepsBegun ?? stepsBegun + (direction < 0 && midStep)) + direction;
    // An edited net may never begin another.
    const overdue = tick + this.timeline.ticksFor(Math.max(1, wanted - stepsBegun));
    this.#go({ stepsBegun: wanted, reached: (moment) => moment.stepsBegun >= wanted || moment.tick >= overdue });
  }

  #start(stacks, searched) {
    const timeline = new Timeline(this.net, this.decoder, stacks);
    Object.assign(this, { timeline, moment: timeline.furthest, searched, search: null, stop: null });
    this.#furthestShown = 0;
  }

  #tickGoal(tick) {
    return { tick, reached: (moment) => moment.tick >= tick };
  }

  /** Pauses, and sets out for the goal if there is one. A near goal is reached at once. */
  #go(goal) {
    this.playing = false;
    this.#goal = goal;
    if (goal && !this.search) this.#seekGoal(performance.now() + SLICE_MS);
    this.#schedule();
  }

  /** Computes towards the goal until the deadline, and moves there if it is reached or a fault comes first. */
  #seekGoal(deadline) {
    const { timeline } = this;
    const { share, reached, passesFault, seeksEnd } = this.#goal;
    if (!reached) return this.exploring || this.toTick(Math.round(share * this.length));
    const stopsAtFault = !passesFault && !timeline.faultBy(this.moment);
    const broken = (moment) => stopsAtFault && timeline.faultBy(moment);
    const found = timeline.seek((moment) => reached(moment) || broken(moment), deadline);
    this.stop = found && (broken(found) ? "fault" : seeksEnd && !found.ending ? "horizon" : null);
    if (!found) return;
    this.moment = found;
    this.#goal = null;
    this.#furthestShown = Math.max(this.#furthestShown, found.tick);
    if (found.ending || this.stop) this.playing = false;
  }

  #schedule() {
    this.#nextFrame ??= requestAnimationFrame((now) => this.#frame(now));
  }

  #frame(now) {
    this.#nextFrame = null;
    const deadline = performance.now() + SLICE_MS;
    if (this.search) {
      const result = this.search.advance(deadline + SLICE_MS);
      if (result) this.#start([...this.search.input, [...(result.path ?? "")]], result);
    } else {
      if (this.playing) this.#play(now);
      if (this.#goal) this.#seekGoal(deadline);
      this.timeline.explore(this.#reach, deadline);
    }
    this.onChange();
    if (this.playing || this.busy || this.exploring) this.#schedule();
  }

  /** Sets the goal as many ticks ahead as are due. A slow frame counts as 50 ms, so play never leaps. */
  #play(now) {
    const seconds = Math.min(0.05, (now - (this.#lastFrame ?? now)) / 1000);
    this.#lastFrame = now;
    if (this.#goal) return;
    this.#due += seconds * this.speed;
    if (this.#due >= 1) this.#goal = this.#tickGoal(this.moment.tick + Math.floor(this.#due));
    this.#due %= 1;
  }
}

// The embedded tables, which html_tables.c writes, as objects.

/**
 * Rows name each other by number, and row 0 stands for none.
 * @typedef {object} RawRun
 * @property {string[]} strings
 * @property {number[][]} locations as a Spot's fields
 * @property {number[][]} frames location, guessed, tail call, loops; then each argument's name,
 *   value, late
 * @property {number[][]} stacks why it was cut; then its frames, innermost first
 * @property {number[][]} threads pid, process name, tid, name
 * @property {number[][]} pauses time, usable; then thread, stack, state, counted, call of each sample
 * @property {[string, [number, string][]][]} sources
 */

/**
 * Ids count through both runs of a diff, and are what an address names things by.
 * @typedef {{id: number, run: Run, fn: Fn, file: string, fileLabel: string, line: number,
 *   approximate: boolean}} Place
 *   There is one for each line of a function.
 * @typedef {{cut: string, frames: number[], places: Place[], path: Fn[]}} Stack
 *   `places` are innermost first. `path` is outermost first, with direct recursion folded.
 * @typedef {{label: string, samples: Sample[]}} Thread
 * @typedef {{run: Run, index: number, time: number, usable: boolean, samples: Sample[]}} Pause
 * @typedef {{id: number, pause: Pause, thread: Thread, stack: Stack, state: string, counts: boolean,
 *   call: string}} Sample
 * @typedef {{functions: Functions, places: Place[], samples: Sample[]}} Registry
 */

/**
 * A function's loops and measured calls, as the text views word them.
 * @typedef {{first: number, last: number, label: string, large: boolean}} Loop
 * @typedef {{location: number, label: string, loops: Loop[], lines: [number, string][]}} Marks
 */

/** @param {RawRun[]} raws @param {string[]} names */
function readRuns(raws, names) {
  const spots = raws.map(raw => raw.locations.map(row => readSpot(raw.strings, row)));
  /** @type {Registry} */
  const registry = {functions: new Functions(spots), places: [], samples: []};
  return {registry, runs: raws.map((raw, i) => new Run(raw, spots[i], registry, names[i]))};
}

class Run {
  /** @param {RawRun} raw @param {Spot[]} spots @param {Registry} registry @param {string} name */
  constructor(raw, spots, registry, name) {
    const {strings} = raw;
    this.raw = raw;
    this.spots = spots;
    this.name = name;
    this.sources = new Map(raw.sources.map(([file, lines]) => [file, new Map(lines)]));
    /**
     * By the number of a location.
     * @type {Place[]}
     */
    this.places = this.readPlaces(registry);
    this.stacks = raw.stacks.map(row => this.readStack(row));
    const manyProcesses = new Set(raw.threads.slice(1).map(row => row[0])).size > 1;
    /** @type {Thread[]} */
    this.threads = raw.threads.map(([pid, process, tid, own]) => ({
      label: `${strings[own] || 'thread'} ${tid}` +
        (manyProcesses && pid !== tid ? ` of ${strings[process]} ${pid}` : ''),
      samples: [],
    }));
    /**
     * The samples that count, in order of time.
     * @type {Sample[]}
     */
    this.samples = [];
    /** @type {Pause[]} */
    this.pauses = raw.pauses.map((row, index) => this.readPause(row, index, registry));
    this.usable = this.pauses.filter(pause => pause.usable).length;
    /** A stack dump has no times. */
    this.isTimed = this.pauses.some(pause => pause.time > 0);
  }

  /** @param {Registry} registry */
  readPlaces({functions, places}) {
    const files = fileLabels(this.spots);
    /** @type {Map<string, Place>} */
    const known = new Map();
    return this.spots.map(spot => {
      const {file, line} = spot, fn = functions.of(spot);
      const place = entryOf(known, `${fn.id} ${line} ${file}`, () => {
        places.push({id: places.length, run: this, fn, file, fileLabel: files.get(file) || '', line,
          approximate: true});
        return lastOf(places);
      });
      place.approximate = place.approximate && spot.approximate;
      return place;
    });
  }

  /** @param {number[]} row @returns {Stack} */
  readStack(row) {
    const frames = row.slice(1);
    const places = frames.map(frame => this.places[this.raw.frames[frame][0]]);
    const path = places.map(place => place.fn).filter((fn, i, all) => fn !== all[i - 1]).reverse();
    return {cut: this.raw.strings[row[0]], frames, places, path};
  }

  /** @param {number[]} row @param {number} index @param {Registry} registry */
  readPause(row, index, registry) {
    /** @type {Pause} */
    const pause = {run: this, index, time: row[0], usable: Boolean(row[1]), samples: []};
    for (let i = 2; i < row.length; i += 5) {
      const sample = {
        id: registry.samples.length, pause, thread: this.threads[row[i]], stack: this.stacks[row[i + 1]],
        state: this.raw.strings[row[i + 2]], counts: Boolean(row[i + 3]),
        call: this.raw.strings[row[i + 4]],
      };
      for (const list of [registry.samples, pause.samples, sample.thread.samples]) list.push(sample);
      if (sample.counts) this.samples.push(sample);
    }
    return pause;
  }

  /** @param {number} number */
  frame(number) {
    const {strings, frames} = this.raw;
    const row = frames[number], {inlined, approximate} = this.spots[row[0]];
    const args = [];
    for (let i = 4; i < row.length; i += 3) {
      args.push({name: strings[row[i]], value: strings[row[i + 1]], late: Boolean(row[i + 2])});
    }
    const loops = row[3] ? strings[row[3]].split('\n') : [];
    return {place: this.places[row[0]], inlined, approximate, guessed: row[1] > 0,
      tailCall: row[2] > 0, loops, args};
  }

  /** @param {Place} place */
  source(place) {
    const lines = this.sources.get(place.file);
    return ((lines && lines.get(place.line)) || '').trim();
  }
}

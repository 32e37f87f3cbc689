// The embedded tables, which html_tables.c writes, as objects.

/**
 * Rows name each other by number, and row 0 stands for none.
 * @typedef {object} RawRun
 * @property {string[]} strings
 * @property {number[][]} locations function, label, file, line, module, import, mine, inlined
 * @property {number[][]} frames location, guessed, tail call, loops; then each argument's name,
 *   value, late
 * @property {number[][]} stacks why it was cut; then its frames, innermost first
 * @property {number[][]} threads pid, process name, tid, name
 * @property {number[][]} pauses time, usable; then thread, stack, state, counted, call of each sample
 * @property {[string, [number, string][]][]} sources
 */

/**
 * @typedef {{id: number, name: string, label: string, origin: string, mine: boolean,
 *   isImport: boolean, marks: Marks[]}} Fn
 *   It has several `marks` only if it stands for namesakes in one file.
 * @typedef {{fn: Fn, file: string, line: number, inlined: boolean, approximate: boolean}} Place
 * @typedef {{cut: string, frames: number[], places: Place[], path: Fn[]}} Stack
 *   `places` are innermost first. `path` is outermost first, with direct recursion folded.
 * @typedef {{label: string, samples: Sample[]}} Thread
 * @typedef {{run: Run, index: number, time: number, usable: boolean}} Pause
 * @typedef {{pause: Pause, thread: Thread, stack: Stack, state: string, counts: boolean,
 *   call: string}} Sample
 */

/**
 * A function's loops and measured calls, as the text views word them.
 * @typedef {{first: number, last: number, label: string, large: boolean}} Loop
 * @typedef {{location: number, label: string, loops: Loop[], lines: [number, string][]}} Marks
 */

/** Gives each function one object, which the two runs of a diff share. */
class Functions {
  /** @param {boolean} acrossBuilds whether to ignore paths, which differ between builds */
  constructor(acrossBuilds) {
    this.acrossBuilds = acrossBuilds;
    /** @type {Map<string, Fn>} */
    this.byKey = new Map();
  }

  /** @param {string[]} strings @param {number[]} location @returns {Fn} */
  of(strings, location) {
    const [name, short, file, module, imported] = [0, 1, 2, 4, 5].map(i => strings[location[i] || 0]);
    const label = name === '<module>' ? `<module> ${file.split('/').slice(-2).join('/')}` : short;
    const key = imported || this.acrossBuilds ? `${name}\n${label}` : `${name}\n${file}\n${module}`;
    const fn = this.byKey.get(key) || {
      id: this.byKey.size, name: name || label, label, origin: baseName(file || module),
      mine: false, isImport: Boolean(imported), marks: [],
    };
    fn.mine = fn.mine || Boolean(location[6]);
    this.byKey.set(key, fn);
    return fn;
  }
}

class Run {
  /** @param {RawRun} raw @param {Functions} functions @param {string} name */
  constructor(raw, functions, name) {
    const {strings} = raw;
    this.raw = raw;
    this.name = name;
    this.sources = new Map(raw.sources.map(([file, lines]) => [file, new Map(lines)]));
    /** @type {Place[]} */
    this.places = raw.locations.map(row => ({
      fn: functions.of(strings, row), file: strings[row[2]], line: row[3], inlined: Boolean(row[7]),
      approximate: Boolean(row[8]),
    }));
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
    this.pauses = raw.pauses.map((row, index) => this.readPause(row, index));
    this.usable = this.pauses.filter(pause => pause.usable).length;
  }

  /** @param {number[]} row @returns {Stack} */
  readStack(row) {
    const frames = row.slice(1);
    const places = frames.map(frame => this.places[this.raw.frames[frame][0]]);
    const path = places.map(place => place.fn).filter((fn, i, all) => fn !== all[i - 1]).reverse();
    return {cut: this.raw.strings[row[0]], frames, places, path};
  }

  /** @param {number[]} row @param {number} index @returns {Pause} */
  readPause(row, index) {
    const pause = {run: this, index, time: row[0], usable: Boolean(row[1])};
    for (let i = 2; i < row.length; i += 5) {
      const sample = {
        pause, thread: this.threads[row[i]], stack: this.stacks[row[i + 1]],
        state: this.raw.strings[row[i + 2]], counts: Boolean(row[i + 3]),
        call: this.raw.strings[row[i + 4]],
      };
      sample.thread.samples.push(sample);
      if (sample.counts) this.samples.push(sample);
    }
    return pause;
  }

  /** @param {number} number */
  frame(number) {
    const {strings, frames} = this.raw;
    const row = frames[number];
    const args = [];
    for (let i = 4; i < row.length; i += 3) {
      args.push({name: strings[row[i]], value: strings[row[i + 1]], late: Boolean(row[i + 2])});
    }
    const loops = row[3] ? strings[row[3]].split('\n') : [];
    return {place: this.places[row[0]], guessed: row[1] > 0, tailCall: row[2] > 0, loops, args};
  }

  /** @param {Place} place */
  source(place) {
    const lines = this.sources.get(place.file);
    return ((lines && lines.get(place.line)) || '').trim();
  }
}

/** @param {Place} place */
function lineSuffix(place) {
  return place.line ? `:${place.line}${place.approximate ? ' (approx.)' : ''}` : '';
}

/**
 * "db.c:88", or the library where there is no line.
 * @param {Place} place
 */
function placeLabel(place) {
  return place.line ? baseName(place.file) + lineSuffix(place) : place.fn.origin;
}

/** @param {Place} place */
function lineLabel(place) {
  if (!place.line) return place.fn.label;
  return `${placeLabel(place)}${place.fn.isImport ? ',' : ' in'} ${place.fn.label}`;
}

/** @param {Fn} fn */
function marksLabel(fn) {
  return fn.marks.map(marks => marks.label).filter(label => label).join(', ');
}

/** @param {Place} a @param {Place} b */
function samePlace(a, b) {
  return a.fn === b.fn && a.line === b.line && a.file === b.file;
}

// Which places are one function, and names for functions and files that tell them apart.

/**
 * A row of the table of locations. `home` tells namesakes apart; the analysis has chosen it.
 * @typedef {{name: string, label: string, home: string, file: string, fileName: string,
 *   module: string, line: number, mine: boolean, isImport: boolean, isTopLevel: boolean,
 *   inlined: boolean, approximate: boolean}} Spot
 * @typedef {{id: number, names: Set<string>, label: string, origin: string, mine: boolean,
 *   isImport: boolean, isTopLevel: boolean, marks: Marks[]}} Fn
 *   It has several `names` if it stands for the instances of a template or the variants of a routine.
 */

/** @param {string[]} strings @param {number[]} row @returns {Spot} */
function readSpot(strings, row) {
  const [name, label, home, file, fileName, module] = [0, 1, 2, 3, 4, 5].map(i => strings[row[i] || 0]);
  const [mine, isImport, isTopLevel, inlined, approximate] = [7, 8, 9, 10, 11].map(i => row[i] > 0);
  return {name, label, home, file, fileName, module, line: row[6] || 0, mine, isImport, isTopLevel,
    inlined, approximate};
}

/**
 * Lengthens each ending by folders until no other path ends so.
 * @param {Map<string, string>} endings by path
 */
function tellApart(endings) {
  /** @type {Map<string, string[]>} */
  const namesakes = new Map();
  for (const path of endings.keys()) entryOf(namesakes, baseName(path), () => []).push(path);
  return new Map([...endings].map(([path, ending]) => {
    const parts = path.split('/'), others = namesakes.get(baseName(path)) || [];
    const endOf = (/** @type {number} */ count) => parts.slice(-count).join('/');
    let count = ending.split('/').length;
    while (count < parts.length &&
      others.some(other => other !== path && `/${other}`.endsWith(`/${endOf(count)}`))) count++;
    return [path, endOf(count)];
  }));
}

/** @param {Spot[]} spots of one run */
function fileLabels(spots) {
  return tellApart(new Map(spots.filter(spot => spot.file).map(spot => [spot.file, spot.fileName])));
}

/**
 * Gives each spot's function a key. What reads alike in one home is one function. So is a routine
 * of the C library, such as memcpy, in all its variants, stubs and inlined wrappers.
 * @param {Spot[]} spots
 */
function functionKeys(spots) {
  const keyAtHome = (/** @type {Spot} */ spot) => `${spot.label}\n${spot.isImport ? '' : spot.home}`;
  const mine = new Set(spots.filter(spot => spot.mine).map(keyAtHome));
  const routines = new Set(spots
    .filter(spot => spot.name !== spot.label && /^\w+$/.test(spot.label) && /^[\w@.]+$/.test(spot.name))
    .filter(spot => /\/lib[cm]\.so/.test(spot.module)).map(spot => spot.label));
  return (/** @type {Spot} */ spot) =>
    routines.has(spot.label) && spot.module && !mine.has(keyAtHome(spot)) ? spot.label : keyAtHome(spot);
}

/** Gives each function one object, which the two runs of a diff share. */
class Functions {
  /** @param {Spot[][]} runs */
  constructor(runs) {
    this.keyOf = functionKeys(runs.flat());
    /** @type {Map<string, Fn>} */
    this.byKey = new Map();
    /** @type {Map<string, Map<string, Fn>>} */
    const homesByLabel = new Map();
    for (const spots of runs) {
      const files = fileLabels(spots);
      for (const spot of spots) {
        const fn = entryOf(this.byKey, this.keyOf(spot), () => {
          const made = this.make(spot, files.get(spot.file));
          entryOf(homesByLabel, made.label, () => new Map()).set(spot.home, made);
          return made;
        });
        fn.names.add(spot.name || spot.label);
        fn.mine = fn.mine || spot.mine;
      }
    }
    for (const homes of homesByLabel.values()) if (homes.size > 1) nameHomes(homes);
    this.all = [...this.byKey.values()];
  }

  /** @param {Spot} spot @param {string | undefined} file its label @returns {Fn} */
  make(spot, file) {
    const {label, isImport} = spot, isTopLevel = spot.isTopLevel && !isImport;
    return {id: this.byKey.size, names: new Set(), label: (isTopLevel && file) || label,
      origin: isTopLevel || isImport ? '' : file || baseName(spot.module), mine: false, isImport,
      isTopLevel, marks: []};
  }

  /** @param {Spot} spot */
  of(spot) {
    return /** @type {Fn} */ (this.byKey.get(this.keyOf(spot)));
  }
}

/** @param {Map<string, Fn>} homes of functions with one label */
function nameHomes(homes) {
  const endings = tellApart(new Map([...homes.keys()].map(home => [home, baseName(home)])));
  for (const [home, fn] of homes) {
    if (home) Object.assign(fn, {label: `${fn.label} (${endings.get(home)})`, origin: ''});
  }
}

/** @param {Fn} fn */
function fullName(fn) {
  const [first] = fn.names;
  if (fn.isTopLevel) return fn.label;
  return fn.names.size > 1 ? `${first}\nand ${counted(fn.names.size - 1, 'variant')} of it` : first;
}

/**
 * A name that wraps between its parts, if it must.
 * @param {string} label
 */
function breakable(label) {
  return label.split(/(?<=::|\/|\.(?=\w{4}))/).flatMap((part, i) => i > 0 ? [el('wbr'), part] : [part]);
}

/**
 * For a box that may be too narrow: a qualified name loses its start, and any other its end.
 * @param {Fn} fn
 */
function shrinkingName({label, isTopLevel}, before = '', callers = '') {
  const endTells = callers || (!isTopLevel && /::|\./.test(label) && !label.includes(' ('));
  return el('span', '',
    el('span', endTells ? 'keeps-end' : '', el('bdi', '', callers + before + label)));
}

/** @param {{line: number, approximate: boolean}} place */
function lineSuffix({line, approximate}) {
  return line ? `:${line}${approximate ? ' (approx.)' : ''}` : '';
}

/**
 * "db.c:88", or the library where there is no line.
 * @param {Place} place
 */
function placeLabel(place) {
  return place.line ? place.fileLabel + lineSuffix(place) : place.fn.origin;
}

/** @param {Place} place */
function lineLabel(place) {
  if (!place.line) return place.fn.label;
  if (place.fn.isTopLevel) return placeLabel(place);
  return `${placeLabel(place)}${place.fn.isImport ? ',' : ' in'} ${place.fn.label}`;
}

/** @param {Fn} fn */
function marksLabel(fn) {
  return [...new Set(fn.marks.map(marks => marks.label))].filter(label => label).join(', ');
}

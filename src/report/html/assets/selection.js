// The one selection that all views share, and the panel that lists its pauses.

/** @typedef {{fn?: Fn, place?: Place, samples: Sample[], title?: string}} Choice */

const PAUSES_A_PAGE = 25, FRAMES_A_PAGE = 100, FEWEST_FOLDED = 3;

/** What every view is given. */
class Session {
  /** @param {Run[]} runs */
  constructor(runs) {
    this.runs = runs;
    this.run = runs[runs.length - 1];
    this.samples = runs.flatMap(run => run.samples);
    /** @type {Choice | undefined} */
    this.choice = undefined;
    /**
     * The function that was last selected, for the views that show one.
     * @type {Fn | undefined}
     */
    this.focus = undefined;
    this.onNewFocus = () => {};
  }

  /** @param {Choice | undefined} choice */
  select(choice) {
    this.choice = choice;
    drawSelection(this);
    if (choice && choice.fn && choice.fn !== this.focus) {
      this.focus = choice.fn;
      this.onNewFocus();
    }
    for (const element of document.querySelectorAll('button')) this.mark(element);
  }

  /** @param {HTMLElement} element */
  mark(element) {
    if (!element.dataset.fn) return;
    const {fn, place} = this.choice || {fn: undefined, place: undefined};
    const onLine = !place || !element.dataset.line || element.dataset.line === String(place.line);
    element.classList.toggle('chosen', !!fn && element.dataset.fn === String(fn.id) && onLine);
  }

  /**
   * A button that selects a function or line, and is marked whenever that is selected.
   * Without `samples` it stands for all of that one's pauses.
   * @param {string} classes @param {{fn: Fn, place?: Place, samples?: Sample[]}} what
   * @param {Child[]} children
   */
  link(classes, {fn, place, samples}, ...children) {
    const element = button(`${classes} ${fn.mine ? 'mine' : 'library'}`, () => this.select({
      fn, place,
      samples: samples || (place ? samplesAt(this.samples, place) : samplesInside(this.samples, fn)),
    }), ...children);
    element.title = place && place.line ? `${fn.name}\n${place.file}:${place.line}` : fn.name;
    element.dataset.fn = String(fn.id);
    if (place) element.dataset.line = String(place.line);
    this.mark(element);
    return element;
  }

  /** @param {Fn} fn @param {Sample[]} [samples] */
  functionLink(fn, samples) {
    return this.link('link', {fn, samples}, fn.label);
  }

  /** @param {Place} place */
  placeLink(place, label = placeLabel(place)) {
    return this.link('link at', {fn: place.fn, place}, label);
  }

  /**
   * A branch's box in a picture.
   * @param {string} classes @param {Fn} fn @param {Sample[]} samples
   */
  box(classes, fn, samples) {
    const element = this.link(`box ${classes}`, {fn, samples}, el('span', '', fn.label));
    element.title = `${fn.name}\n${seenLabel(this.runs, samples)}\n${marksLabel(fn)}`.trimEnd();
    element.style.setProperty('--tone', tone(fn));
    return element;
  }
}

/**
 * From 0 to 1, so that neighbours differ and a function keeps its colour.
 * @param {Fn} fn
 */
function tone(fn) {
  return (fn.id * 0.618 % 1).toFixed(2);
}

/** @param {Session} session @param {Run} run @param {number} number */
function frameRow(session, run, number) {
  const {place, guessed, tailCall, loops, args} = run.frame(number);
  const tags = [place.inlined && 'inlined', guessed && 'guessed', tailCall && 'tail call'];
  const source = place.fn.mine && run.source(place);
  return el('li', '',
    el('div', 'call', session.functionLink(place.fn),
      place.line ? session.placeLink(place) : el('span', 'faint', place.fn.origin),
      ...tags.map(tag => tag && el('span', 'tag', tag))),
    source && el('div', 'quote', source),
    ...loops.map(loop => el('div', 'position', `in the ${loop}`)),
    args.length > 0 && el('div', 'args', ...args.map(arg => el('span', '',
      el('span', 'faint', `${arg.name || '?'}=`), el('span', 'value', arg.value || '?'),
      arg.late && lateTag()))));
}

function lateTag() {
  const tag = el('span', 'tag', 'late');
  tag.title = 'Read after the thread went on, so it may have changed.';
  return tag;
}

/**
 * A library's inner frames start folded, so that the user's own are in sight.
 * @param {Session} session @param {Run} run @param {Stack} stack
 */
function stackList(session, run, {frames, places}) {
  const list = (/** @type {number[]} */ part) =>
    paged(el('ol', 'stack'), part, FRAMES_A_PAGE, number => frameRow(session, run, number));
  const chosen = session.choice && session.choice.fn;
  const inner = places.findIndex(place => place.fn.mine || place.fn === chosen) - 1;
  if (inner < FEWEST_FOLDED) return list(frames);
  return el('div', '',
    el('details', 'inner', el('summary', 'faint', `${inner} library frames, to ${places[0].fn.label}`),
      list(frames.slice(0, inner))),
    list(frames.slice(inner)));
}

/** @param {Session} session @param {Sample} sample @param {boolean} open */
function pauseEntry(session, {pause, thread, stack, state, counts, call}, open) {
  const entry = el('details', 'pause', el('summary', '',
    el('b', '', `Pause ${pause.index + 1} ${pause.run.name}`),
    el('span', 'faint', ` ${pause.time.toFixed(3)} s · ${thread.label} · ${state}`)));
  const fill = () => {
    if (entry.children.length > 1) return;
    entry.append(el('div', '',
      !counts && hint('This sample is not counted.'),
      call && el('p', 'syscall', call),
      stackList(session, pause.run, stack),
      stack.cut && el('p', 'warning', `The stack ends early: ${stack.cut}`)));
  };
  entry.addEventListener('toggle', fill);
  if (open) fill();
  entry.open = open;
  return entry;
}

/** @param {Session} session */
function drawSelection(session) {
  const panel = byId('selection');
  const hadFocus = panel.contains(document.activeElement);
  panel.hidden = !session.choice;
  panel.replaceChildren();
  if (hadFocus) (session.choice ? panel : byId('view')).focus();
  if (!session.choice) return;
  const {fn, place, samples, title} = session.choice;
  const all = fn ? samplesInside(session.samples, fn) : samples;
  const close = button('close', () => session.select(undefined), '×');
  close.setAttribute('aria-label', 'Clear the selection');
  const name = place ? lineLabel(place) : fn && fn.label;
  panel.append(
    el('div', 'head', el('h2', '', title || name), close,
      el('p', 'seen', fn ? seenLabel(session.runs, samples) : counted(pausesIn(samples), 'pause')),
      all.length > samples.length && button('more', () => session.select({fn, samples: all}),
        `The whole function: ${seenLabel(session.runs, all)}`)),
    paged(el('div'), samples, PAUSES_A_PAGE, (sample, i) => pauseEntry(session, sample, i === 0)));
  panel.scrollTop = 0;
}

/**
 * The heading of a view that shows one function, with a list of the others.
 * @param {Session} session @param {Fn} fn
 */
function functionPicker(session, fn) {
  const groups = groupSamples(session.samples, stack => stack.path)
    .filter((group, i) => i < 500 || group.key === fn);
  const list = el('select', '', ...groups.map(({key, seen}) =>
    new Option(`${key.label}  (${counted(seen, 'pause')})`, '', false, key === fn)));
  list.id = 'picker';
  list.addEventListener('change', () => {
    const {key, samples} = groups[list.selectedIndex];
    session.select({fn: key, samples});
  });
  return el('div', 'tools', el('label', '', 'Function ', list));
}

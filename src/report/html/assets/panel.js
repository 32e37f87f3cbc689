// The panel that lists the pauses of the selection, each with its stacks.

const PAUSES_A_PAGE = 25, STACKS_A_PAGE = 20, FRAMES_A_PAGE = 100, FEWEST_FOLDED = 3;

/** @param {Session} session @param {Run} run @param {number} number */
function frameRow(session, run, number) {
  const {place, inlined, approximate, guessed, tailCall, loops, args} = run.frame(number);
  const tags = [inlined && 'inlined', guessed && 'guessed', tailCall && 'tail call'];
  const source = place.fn.mine && run.source(place);
  return el('li', '',
    el('div', 'call', !(place.fn.isTopLevel && place.line) && session.functionLink(place.fn),
      place.line ? session.placeLink(place, placeLabel({...place, approximate})) :
        el('span', 'faint', place.fn.origin),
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
 * A details element that is filled when it is first opened.
 * @param {string} classes @param {Child[]} summary @param {() => HTMLElement} content
 */
function drawer(classes, summary, content) {
  const element = el('details', classes, el('summary', '', ...summary));
  const fill = () => element.children.length === 1 && element.append(content());
  element.addEventListener('toggle', fill);
  return {element, open() { fill(); element.open = true; }};
}

/**
 * A library's inner frames start folded, so that the user's own are in sight.
 * @param {Session} session @param {Run} run @param {Stack} stack
 */
function stackList(session, run, {frames, places}) {
  const list = (/** @type {number[]} */ part) =>
    paged(el('ol', 'stack'), part, FRAMES_A_PAGE, number => frameRow(session, run, number));
  const {fn} = session.choice() || {fn: undefined};
  const inner = places.findIndex(place => place.fn.mine || place.fn === fn) - 1;
  if (inner < FEWEST_FOLDED) return list(frames);
  return el('div', '',
    drawer('inner', [el('span', 'faint', `${inner} library frames, to ${places[0].fn.label}`)],
      () => list(frames.slice(0, inner))).element,
    list(frames.slice(inner)));
}

/** @param {Session} session @param {Sample} sample */
function sampleDetails(session, {pause, stack, counts, call}) {
  return el('div', '',
    !counts && hint('This sample is not counted.'),
    call && el('p', 'syscall', call),
    stackList(session, pause.run, stack),
    stack.cut && el('p', 'warning', `The stack ends early: ${stack.cut}`));
}

/**
 * Threads in the same lines have values of their own, so one is shown at a time.
 * @param {Session} session @param {Sample[]} alike
 */
function alikeDetails(session, alike) {
  let shown = sampleDetails(session, alike[0]);
  const list = el('select', '', ...alike.map(sample => new Option(sample.thread.label)));
  list.addEventListener('change', () => {
    const next = sampleDetails(session, alike[list.selectedIndex]);
    shown.replaceWith(next);
    shown = next;
  });
  return el('div', '', alike.length > 1 && el('label', 'faint', 'With the values of ', list), shown);
}

/** @param {Sample[]} alike */
function threadsLabel(alike) {
  return `${alike.length > 1 ? `${alike.length} threads` : alike[0].thread.label} · ${alike[0].state}`;
}

/** @param {Session} session @param {Sample[]} samples of one pause */
function pauseDrawer(session, samples) {
  const {index, run, time} = samples[0].pause;
  const stacks = groupSamples(samples, ({places, cut}, {state}) =>
    [`${state} ${cut} ${places.map(place => place.id)}`]).map(group => group.samples)
    .sort((a, b) => Number(b[0].counts) - Number(a[0].counts) || b.length - a.length);
  const threads = stacks.length === 1 ? threadsLabel(samples) :
    `${samples.length} threads in ${stacks.length} stacks`;
  const when = run.isTimed ? `${time.toFixed(3)} s · ` : '';
  return drawer('pause',
    [el('b', '', `Pause ${index + 1} ${run.name}`), el('span', 'faint', ` ${when}${threads}`)],
    () => stacks.length === 1 ? alikeDetails(session, samples) :
      paged(el('div'), stacks, STACKS_A_PAGE, (alike, i) => {
        const {places} = alike[0].stack, place = places.find(each => each.fn.mine) || places[0];
        const inner = drawer('threads',
          [threadsLabel(alike), place && el('span', 'faint', ` · ${lineLabel(place)}`)],
          () => alikeDetails(session, alike));
        if (i === 0) inner.open();
        return inner.element;
      }));
}

/**
 * As an address has it: "20", or in a diff "20after".
 * @param {Pause} pause
 */
function pauseName({index, run}) {
  return `${index + 1}${run.name}`;
}

class Panel {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.element = byId('selection');
    /** What was drawn. */
    this.shown = {chosen: '', pause: ''};
  }

  update() {
    const {address} = this.session, choice = this.session.choice();
    const wanted = {chosen: address.get('chosen'), pause: address.get('pause')};
    if (wanted.chosen === this.shown.chosen && wanted.pause === this.shown.pause) return;
    this.shown = wanted;
    this.element.hidden = !choice;
    this.element.replaceChildren(...choice ? [this.head(choice), this.list(choice)] : []);
    this.element.scrollTop = 0;
  }

  /** @param {Choice} choice */
  head({fn, place, samples, title}) {
    const {session} = this;
    const close = button('close', () => session.select(''), '×');
    close.setAttribute('aria-label', 'Clear the selection');
    const all = fn ? samplesInside(session.samples, fn) : samples;
    const pauses = counted(pausesIn(samples), 'pause'), isCount = samples.every(each => each.counts);
    const seen = title ? pauses : isCount ? seenLabel(session.runs, samples) :
      `Not counted: only in idle threads, on ${pauses}`;
    return el('div', 'head', el('h2', '', title || (place ? lineLabel(place) : fn && fn.label)), close,
      el('p', 'seen', seen),
      fn && isCount && pausesIn(all) > pausesIn(samples) && session.link('more', {query:
        queryFor('function', fn.id)}, `All of ${fn.label}: ${seenLabel(session.runs, all)}`),
      pausesIn(samples) > 1 && this.jump());
  }

  jump() {
    const {runs, address} = this.session, [, number, name] = this.wantedPause();
    const field = el('input');
    Object.assign(field, {type: 'number', id: 'jump', min: 1, value: number,
      max: Math.max(...runs.map(run => run.pauses.length))});
    const sides = el('select', '',
      ...runs.map(run => new Option(run.name, run.name, false, run.name === name)));
    Object.assign(sides, {id: 'side', ariaLabel: 'Run', hidden: runs.length === 1});
    const go = () => address.go({pause: field.value && field.value + sides.value});
    // Later, since a change also comes while the field is being removed.
    for (const input of [field, sides]) input.addEventListener('change', () => queueMicrotask(go));
    return el('div', 'jump', el('label', 'faint', 'Go to pause ', field), sides);
  }

  wantedPause() {
    return /^(\d+)([a-z]*)$/.exec(this.shown.pause) || ['', '', ''];
  }

  /** @param {Choice} choice */
  list({samples}) {
    const {runs} = this.session, [wanted, number, name] = this.wantedPause();
    /** @type {Map<Pause, Sample[]>} */
    const byPause = new Map();
    for (const sample of samples) entryOf(byPause, sample.pause, () => []).push(sample);
    const pauses = [...byPause.keys()], side = runs.findIndex(run => run.name === name);
    const later = pauses.findIndex(({run, index}) =>
      runs.indexOf(run) > side || (run === runs[side] && index + 1 >= Number(number)));
    const first = !wanted ? 0 : later < 0 ? pauses.length - 1 : later;
    /** @param {Pause} pause */
    const entry = pause => {
      const made = pauseDrawer(this.session, byPause.get(pause) || []);
      if (pause === pauses[first]) made.open();
      made.element.children[0].addEventListener('click', () => made.element.open || this.note(pause));
      return made.element;
    };
    /** @param {number} end @returns {HTMLElement[]} */
    const earlier = end => end <= 0 ? [] : [revealer(`Show earlier pauses (${end})`, () => {
      const start = Math.max(end - PAUSES_A_PAGE, 0);
      return [...earlier(start), ...pauses.slice(start, end).map(entry)];
    })];
    return paged(el('div', 'pauses',
      wanted && pauses.length > 0 && pauseName(pauses[first]) !== wanted &&
        hint(`Pause ${number} is not among these. This is the ${later < 0 ? 'last' : 'next'} that is.`),
      ...earlier(first)), pauses.slice(Math.max(first, 0)), PAUSES_A_PAGE, entry);
  }

  /**
   * Puts a pause that was opened by hand into the address, and leaves the list as it is.
   * @param {Pause} pause
   */
  note(pause) {
    this.shown.pause = pauseName(pause);
    this.session.address.go({pause: this.shown.pause}, true);
  }
}

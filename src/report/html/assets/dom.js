// Building elements. Text only ever becomes text nodes, so a target's words are never markup.
// The scripts share one scope: html_page.c joins them in order.
'use strict';

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} classes @param {Child[]} children
 */
function el(tag, classes = '', ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} classes @param {() => void} action @param {Child[]} children */
function button(classes, action, ...children) {
  const element = el('button', classes, ...children);
  element.addEventListener('click', action);
  return element;
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} share */
function percent(share) {
  return `${100 * share}%`;
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

/**
 * @template T
 * @param {T[]} list
 */
function lastOf(list) {
  return list[list.length - 1];
}

/**
 * The entry for a key, which is made if there is none.
 * @template K, V
 * @param {Map<K, V>} map @param {K} key @param {() => V} make
 */
function entryOf(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return /** @type {V} */ (map.get(key));
}

/**
 * A button that says what is left out, and gives way to it.
 * @param {string} label @param {() => HTMLElement[]} reveal
 */
function revealer(label, reveal) {
  const element = button('reveal', () => {
    const parts = reveal();
    element.replaceWith(...parts);
    focusFirst(parts[0]);
  }, label);
  return element;
}

/** @param {HTMLElement} element */
function focusFirst(element) {
  const control = /** @type {HTMLElement} */ (element.querySelector('button, summary'));
  (control || element).focus();
}

/** @param {string} text */
function hint(text) {
  return el('p', 'hint', text);
}

/**
 * The size of a loop, or a rate of calls.
 * @param {string | undefined} text
 */
function markTag(text, large = true) {
  return !!text && el('span', large ? 'tag mark' : 'tag', text);
}

/**
 * A count with a bar behind it.
 * @param {number} seen @param {number} of
 */
function meter(seen, of) {
  const element = el('span', 'meter', seen ? String(seen) : '');
  element.style.setProperty('--share', percent(seen / Math.max(of, 1)));
  element.title = `${seen} of ${counted(of, 'pause')}`;
  return element;
}

/**
 * Adds the items a page at a time, so that no list is too long to draw.
 * @template T
 * @param {HTMLElement} parent @param {T[]} items @param {number} size
 * @param {(item: T, index: number) => HTMLElement} draw
 */
function paged(parent, items, size, draw, from = 0) {
  const drawn = items.slice(from, from + size).map((item, i) => draw(item, from + i));
  parent.append(...drawn);
  if (from > 0) focusFirst(drawn[0]);
  const left = items.length - from - size;
  if (left > 0) {
    const more = button('more', () => {
      more.remove();
      paged(parent, items, size * 2, draw, from + size);
    }, `Show more (${left} left)`);
    parent.append(more);
  }
  return parent;
}

/** @param {DOMRect} from @param {DOMRect} to @param {string} key */
function distanceInDirection(from, to, key) {
  const apartX = Math.max(to.left - from.right, from.left - to.right, -1) + 1;
  const apartY = Math.max(to.top - from.bottom, from.top - to.bottom, -1) + 1;
  const ahead = {
    ArrowRight: to.left - from.right, ArrowLeft: from.left - to.right,
    ArrowDown: to.top - from.bottom, ArrowUp: from.top - to.bottom,
  }[key];
  if (ahead === undefined || ahead < -1) return Infinity;
  return ahead + 100 * (key === 'ArrowUp' || key === 'ArrowDown' ? apartX : apartY);
}

/**
 * Makes a picture of buttons one tab stop, with arrow keys inside.
 * @param {HTMLElement} picture
 */
function withArrowKeys(picture) {
  const buttons = () => [...picture.querySelectorAll('button')];
  buttons().forEach((each, i) => { each.tabIndex = i ? -1 : 0; });
  picture.addEventListener('keydown', event => {
    if (!event.key.startsWith('Arrow') || event.altKey) return;
    event.preventDefault();
    const current = /** @type {HTMLElement} */ (event.target);
    const from = current.getBoundingClientRect();
    let nearest = current, least = Infinity;
    for (const each of buttons()) {
      const distance = distanceInDirection(from, each.getBoundingClientRect(), event.key);
      if (distance < least && each !== current) [nearest, least] = [each, distance];
    }
    for (const each of buttons()) each.tabIndex = each === nearest ? 0 : -1;
    nearest.focus();
  });
  return picture;
}

/* eslint-disable no-control-regex */

/** The terminal's styles, which page.c writes. A target's own escape codes are spelled out. */
const STYLE_CLASSES = new Map([
  ['1', 'strong'], ['2', 'faint'], ['1;36', 'place'], ['1;31', 'hot'], ['33', 'warning']]);

/** @param {string} line */
function unstyled(line) {
  return line.replace(/\x1b\[[\d;]*m/g, '');
}

/** @param {string} line */
function styled(line) {
  const parts = `\x1b[0m${line}`.split(/\x1b\[([\d;]*)m/);
  const whole = el('span');
  for (let i = 1; i < parts.length; i += 2) {
    if (parts[i + 1]) whole.append(el('span', STYLE_CLASSES.get(parts[i]), parts[i + 1]));
  }
  return whole;
}

/**
 * Lines of a text view, as a card.
 * @param {string} text
 */
function proseCard(text, classes = '') {
  const lines = text.split('\n').filter(line => line);
  return lines.length > 0 &&
    el('section', `card prose ${classes}`, ...lines.map(line => el('p', '', styled(line))));
}

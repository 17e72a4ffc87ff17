// This reads the filter of the table: a condition as `winnow trials --where` takes it, or text to
// look for. It also takes `1 < x < 5`, text without quotes in any letter case, and a comma for "and".

class FilterError extends Error {}

const filterFunctions = new Map(
  Object.entries({
    abs: Math.abs,
    ceil: Math.ceil,
    exp: Math.exp,
    floor: Math.floor,
    ln: Math.log,
    log10: Math.log10,
    log2: Math.log2,
    max: Math.max,
    min: Math.min,
    pow: Math.pow,
    round: (number, places = 0) => Number(number.toFixed(places)),
    sqrt: Math.sqrt,
  }),
);
const arithmetic = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};
const relations = {
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
  "=": (order) => order === 0,
  "==": (order) => order === 0,
  "!=": (order) => order !== 0,
  "<>": (order) => order !== 0,
};

// A token is {column}, {literal}, {word} or {symbol}, with its text.
function tokenize(text, columns) {
  const names = [...columns].sort(([a], [b]) => b.length - a.length);
  const tokens = [];
  for (let rest = text.trim(); rest; rest = rest.slice(tokens.at(-1).text.length).trim()) {
    const isHere = ([name]) => rest.startsWith(name) && !/[\w.]/.test(rest[name.length] ?? "");
    const [name, column] = names.find(isHere) ?? [];
    const [quoted, mark, inner] = rest.match(/^(["'`])((?:\1\1|(?!\1)[^])*)\1/) ?? [];
    const [number] = rest.match(/^(\d+\.?\d*|\.\d+)(e[-+]?\d+)?(?![\w.])/i) ?? [];
    const [word] = rest.match(/^[\p{L}\p{N}_.]+(?:[-/][\p{L}\p{N}_.]+)*/u) ?? [];
    const [symbol] = rest.match(/^(<=|>=|==|!=|<>|[-+*/%<>=(),])/) ?? [];
    if (mark === "`" && !columns.has(inner)) throw new FilterError(`there is no column ${quoted}`);
    if (column) tokens.push({ text: name, column });
    else if (mark === "`") tokens.push({ text: quoted, column: columns.get(inner) });
    else if (quoted) tokens.push({ text: quoted, literal: inner.replaceAll(mark + mark, mark) });
    else if (number) tokens.push({ text: number, literal: Number(number) });
    else if (word) tokens.push({ text: word, word: word.toLowerCase() });
    else if (symbol) tokens.push({ text: symbol, symbol });
    else if (/^["'`]/.test(rest)) throw new FilterError("a quote is never closed");
    else throw new FilterError(`${rest[0]} has no meaning here`);
  }
  return tokens;
}

// Booleans are 1 and 0, and text that spells a number is that number.
function plainValue(value) {
  if (typeof value !== "string") return value;
  const text = value.toLowerCase();
  if (text === "true" || text === "false") return Number(text === "true");
  return text.trim() && !Number.isNaN(Number(text)) ? Number(text) : text;
}

// A number equals the one that the table shows for it.
function orderOf(a, b) {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  const isShownAs = (one, other) => !Number.isInteger(one) && Number(one.toPrecision(6)) === other;
  if (a === b || (typeof a === "number" && (isShownAs(a, b) || isShownAs(b, a)))) return 0;
  return a < b ? -1 : 1;
}

// Each method returns a function from a row to a value, which is null where it is unknown.
class FilterParser {
  constructor(tokens) {
    this.tokens = tokens;
  }

  peek(...texts) {
    return texts.includes(this.tokens[0]?.word ?? this.tokens[0]?.symbol);
  }

  take(...texts) {
    return this.peek(...texts) && this.tokens.shift().text.toLowerCase();
  }

  expect(text) {
    if (!this.take(text)) this.fail(`"${text}"`);
  }

  fail(wanted) {
    const where = this.tokens.length ? `before ${this.tokens[0].text}` : "at the end";
    throw new FilterError(`${wanted} is missing ${where}`);
  }

  joined(word, read, decisive) {
    const parts = [read()];
    while (this.take(word)) parts.push(read());
    if (parts.length === 1) return parts[0];
    return (row) => {
      const results = parts.map((part) => part(row));
      if (results.some((one) => one !== null && Boolean(one) === decisive)) return decisive;
      return results.includes(null) ? null : !decisive;
    };
  }

  condition() {
    return this.joined("or", () => this.joined("and", () => this.negation(), false), true);
  }

  negation() {
    return this.take("not") ? this.not(this.negation()) : this.comparison();
  }

  not(part) {
    return this.apply((holds) => !holds, part);
  }

  apply(operation, ...parts) {
    return (row) => {
      const values = parts.map((part) => part(row));
      return values.includes(null) ? null : operation(...values);
    };
  }

  comparison() {
    const start = this.tokens[0];
    const terms = [this.sum()];
    const signs = [];
    for (let sign; (sign = this.take(...Object.keys(relations))); terms.push(this.sum()))
      signs.push(sign);
    if (terms.every((term) => term.isConstant) && start.word)
      throw new FilterError(`there is no column ${start.text}`);
    if (!signs.length) return this.test(terms[0]);
    const holds = (...values) =>
      signs.every((sign, i) => relations[sign](orderOf(values[i], values[i + 1])));
    return this.apply(holds, ...terms);
  }

  // Reads "is", "in", "between" or "like" after a value.
  test(value) {
    if (this.take("is")) {
      const [isNegated, other] = [Boolean(this.take("not")), this.sum()];
      return (row) => (value(row) === other(row)) !== isNegated;
    }
    const isNegated = this.take("not");
    let test = value;
    if (this.take("in")) {
      const isAmong = (one, ...all) => all.some((other) => orderOf(one, other) === 0);
      test = this.apply(isAmong, value, ...this.list());
    } else if (this.take("between")) {
      const low = this.sum();
      this.expect("and");
      const isWithin = (one, a, b) => orderOf(one, a) >= 0 && orderOf(one, b) <= 0;
      test = this.apply(isWithin, value, low, this.sum());
    } else if (this.take("like")) {
      const source = (pattern) =>
        String(pattern)
          .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
          .replace(/%+/g, ".*")
          .replaceAll("_", ".");
      const matches = (one, pattern) => new RegExp(`^${source(pattern)}$`, "s").test(one);
      test = this.apply(matches, value, this.sum());
    } else if (isNegated) this.fail('"in", "between" or "like"');
    return isNegated ? this.not(test) : test;
  }

  list() {
    this.expect("(");
    const items = [this.sum()];
    while (this.take(",")) items.push(this.sum());
    this.expect(")");
    return items;
  }

  chain(signs, read) {
    let left = read();
    for (let sign; (sign = this.take(...signs)); ) {
      const right = read();
      if (left.isText || right.isText) throw new FilterError(`${sign} needs numbers`);
      left = this.apply(arithmetic[sign], left, right);
    }
    return left;
  }

  sum() {
    return this.chain(["+", "-"], () => this.chain(["*", "/", "%"], () => this.value()));
  }

  value() {
    if (this.take("-")) return this.apply((number) => -number, this.value());
    if (this.take("(")) {
      const inner = this.condition();
      this.expect(")");
      return inner;
    }
    if (!this.tokens.length || this.tokens[0].symbol || this.peek("and", "or")) this.fail("a value");
    const { column, literal, word, text } = this.tokens.shift();
    if (this.peek("(") && word) {
      if (!filterFunctions.has(word)) throw new FilterError(`there is no function ${text}`);
      return this.apply(filterFunctions.get(word), ...this.list());
    }
    if (column) {
      const levels = column.levels?.map((level) => (level === "null" ? null : plainValue(level)));
      return (row) => (levels ? (levels[column.values[row]] ?? null) : column.values[row]);
    }
    const value = word === "null" || word === "none" ? null : plainValue(literal ?? word);
    return Object.assign(() => value, { isConstant: true, isText: typeof value === "string" });
  }
}

// Splits at the commas that are outside brackets and quotes.
function filterTerms(text) {
  const terms = [""];
  let depth = 0;
  for (const [piece] of text.matchAll(/"[^"]*"|'[^']*'|`[^`]*`|[^]/g)) {
    depth += (piece === "(") - (piece === ")");
    if (piece === "," && depth === 0) terms.push("");
    else terms[terms.length - 1] += piece;
  }
  return terms.map((term) => term.trim()).filter(Boolean);
}

// Returns a test for rows. It throws a FilterError that says what it does not understand.
function parseFilter(text, shown) {
  const named = [...columnsOf("parameter"), ...shown].map((column) => [column.name, column]);
  const aliases = [["id", ids], ...objectives.slice(0, 1).map((column) => ["objective", column])];
  const columns = new Map([...aliases, ...named]);
  const tests = filterTerms(text).map((term) => {
    const isCondition = /[<>=(]|(^|\s)(and|or|not|in|is|like|between)\s/i.test(term);
    if (!isCondition && !columns.has(term)) {
      const words = term.replace(/^(["'])(.*)\1$/, "$2").toLowerCase();
      return (row) => shown.some((one) => cellText(one, row).toLowerCase().includes(words));
    }
    const parser = new FilterParser(tokenize(term, columns));
    const test = parser.condition();
    if (parser.tokens.length) parser.fail('"and" or "or"');
    return test;
  });
  return (row) => tests.every((test) => test(row));
}

// A table of groups of rows, each of which sorts by the column whose heading was pressed.
import { cellText, groupBy, type Column } from '../results';
import { element } from './dom';

interface Layout<Row> {
  columns: Column<Row>[];
  groupOf(row: Row): string;
  classOf?(row: Row): string;
  /** Text that gets a line of its own under the row. */
  noteOf?(row: Row): string | undefined;
}

export class SortableTable<Row> {
  private rows: Row[] = [];
  private sorting: { column: Column<Row>; direction: number } | undefined;

  constructor(
    private readonly table: HTMLElement,
    private readonly layout: Layout<Row>,
  ) {
    const headings = layout.columns.map((column) => {
      const button = element('button', { type: 'button' }, column.title);
      const heading = element('th', { scope: 'col', className: column.format ? 'number' : '' }, button);
      button.addEventListener('click', () => {
        const direction = this.sorting?.column === column ? -this.sorting.direction : 1;
        this.sorting = { column, direction };
        for (const other of headings) other.removeAttribute('aria-sort');
        heading.setAttribute('aria-sort', direction > 0 ? 'ascending' : 'descending');
        this.show(this.rows);
      });
      return heading;
    });
    table.append(element('thead', {}, element('tr', {}, ...headings)));
  }

  show(rows: Row[]): void {
    this.rows = rows;
    const bodies = groupBy(rows, this.layout.groupOf).map(([title, group]) => {
      const lines = group.sort((a, b) => this.compare(a, b)).flatMap((row) => this.linesOf(row));
      return element('tbody', {}, this.wideLine('th', 'group', title), ...lines);
    });
    // The head stays, since one of its buttons may have the focus.
    for (const body of this.table.querySelectorAll('tbody')) body.remove();
    this.table.append(...bodies);
  }

  private linesOf(row: Row): HTMLElement[] {
    const { columns, classOf, noteOf } = this.layout;
    const [className, note] = [classOf?.(row) ?? '', noteOf?.(row)];
    const cells = columns.map((column) =>
      element('td', { className: column.format ? 'number' : '' }, cellText(column, row)),
    );
    const line = element('tr', { className: `entry ${className}` }, ...cells);
    return note ? [line, this.wideLine('td', `remark ${className}`, note)] : [line];
  }

  /** Its text wraps within the part of the table that is in view. */
  private wideLine(tag: 'td' | 'th', className: string, text: string): HTMLElement {
    return element(
      'tr',
      { className },
      element(tag, { colSpan: this.layout.columns.length }, element('div', {}, text)),
    );
  }

  /** Empty cells go last in both directions. */
  private compare(first: Row, second: Row): number {
    if (!this.sorting) return 0;
    const [a, b] = [first, second].map(this.sorting.column.value);
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return this.sorting.direction * (a < b ? -1 : Number(a > b));
  }
}

// A table that sorts by the column whose heading was pressed.
import { cellText, type Column } from '../results';
import { element } from './dom';

export class SortableTable<Row> {
  private readonly body = element('tbody');
  private rows: Row[] = [];
  private sorting: { column: Column<Row>; direction: number } | undefined;

  constructor(
    table: HTMLElement,
    private readonly columns: Column<Row>[],
    private readonly classOf: (row: Row) => string = () => '',
  ) {
    const headings = columns.map((column) => {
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
    table.append(element('thead', {}, element('tr', {}, ...headings)), this.body);
  }

  show(rows: Row[]): void {
    this.rows = rows;
    const cells = (row: Row): HTMLElement[] =>
      this.columns.map((column) => element('td', { className: column.format ? 'number' : '' }, cellText(column, row)));
    const sorted = [...rows].sort((a, b) => this.compare(a, b));
    this.body.replaceChildren(...sorted.map((row) => element('tr', { className: this.classOf(row) }, ...cells(row))));
  }

  /** Empty cells go last in both directions. */
  private compare(first: Row, second: Row): number {
    if (!this.sorting) return 0;
    const [a, b] = [first, second].map(this.sorting.column.value);
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return this.sorting.direction * (a < b ? -1 : Number(a > b));
  }
}

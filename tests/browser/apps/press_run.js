// In a browser that nothing drives: runs the benchmark page, and reports what it would export.
const status = document.getElementById('status');
new MutationObserver(() => {
  if (!/^(Done|Nothing)/.test(status.textContent)) return;
  URL.createObjectURL = (body) => (fetch('/report', { method: 'POST', body }), 'javascript:');
  document.getElementById('export-json').click();
}).observe(status, { childList: true });
document.getElementById('run').click();

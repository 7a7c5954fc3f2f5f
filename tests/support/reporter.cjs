// Mocha's dot reporter, ending with the line "N passed, N failed".
const { reporters } = require('mocha');

module.exports = class extends reporters.Dot {
  epilogue() {
    reporters.Base.list(this.failures);
    const { passes, failures, pending } = this.stats;
    console.log(`\n${passes} passed, ${failures} failed${pending ? `, ${pending} skipped` : ''}`);
  }
};

/**
 * @typedef {{verdict: string, score: string, direction: string, percent: number}} Outcome
 * @typedef {object} Reply
 * @property {string} [waiting] why the answer is late; more replies follow
 * @property {Outcome} [outcome]
 * @property {Record<string, string>} [cells] the markup of each edited value
 * @property {string} [flip] markup
 * @property {string} [error]
 * @property {boolean} [stale] the model is no longer the one that was explained
 * @typedef {{request: object, hear: (reply: Reply) => void}} Question
 * @typedef {ReturnType<typeof connect>} Kernel
 */

const PATIENCE_MS = 4000;
const SILENT = "No answer from the kernel: it is busy, or has stopped.";
const WORKING = "The model is still working.";
const GONE = "The kernel has restarted or stopped. Run the cell again.";

/**
 * Put questions to the kernel one at a time. Of those that wait their turn only the last is put,
 * so a slow model never works through a backlog.
 * @param {import("./model.js").Model} model
 */
export function connect(model) {
  /** @type {Question | null} */
  let wanted = null;
  /** @type {{id: number, question: Question, started: boolean} | null} */
  let running = null;
  let isGone = false;
  let timer = 0;

  function put() {
    if (running || !wanted) return;
    running = { id: Math.random(), question: wanted, started: false }; // every view hears every reply
    try {
      model.send({ id: running.id, ...wanted.request });
    } catch {
      lose(); // some hosts throw once the kernel is dead
    }
  }

  function lose() {
    isGone = true;
    running = null;
    wanted?.hear({ waiting: GONE });
  }

  function forget() {
    clearTimeout(timer);
    wanted = null;
  }

  model.on("msg:custom", (reply) => {
    if (reply.id !== running?.id || !running) return;
    isGone = false;
    running.started = true;
    if (reply.started) return;
    const { question } = running;
    running = null;
    if (question !== wanted) return put();
    forget();
    question.hear(reply);
  });
  // Jupyter's widget manager tells of a restart. Elsewhere it shows as silence.
  model.on("comm_live_update", lose);
  model.on("comm:close", lose);

  return {
    forget,
    /**
     * @param {Question["request"]} request
     * @param {Question["hear"]} hear
     */
    ask(request, hear) {
      forget();
      wanted = { request, hear };
      const report = () => hear({ waiting: isGone ? GONE : running?.started ? WORKING : SILENT });
      timer = setTimeout(report, PATIENCE_MS);
      put();
    },
    /** Stop waiting for an answer that may never come. */
    giveUp() {
      running = null;
    },
  };
}

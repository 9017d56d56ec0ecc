// Prints each trigger of the schedules under "report", with only the official
// NATS client. Run `npm ci`, then `node subscriber.mjs`.
import { AckPolicy, DeliverPolicy, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const group = "node-reports";
const pattern = "report.>";

// The work. Return "ok" or "skipped", or throw. After a crash it can be called
// again with the same trigger.id.
async function handle(trigger) {
  if (!trigger.payload?.kind) throw new Error("the payload has no kind");
  console.log(`${trigger.schedule} is due for ${trigger.scheduled_for}: ${trigger.payload.kind}`);
  return "ok";
}

const nc = await connect({ servers: process.env.NATS_URL ?? "nats://127.0.0.1:4222", maxReconnectAttempts: -1 });
const js = jetstream(nc);
const jsm = await jetstreamManager(nc, { checkAPI: false });

// Adding a consumer that exists, with the same settings, resumes it.
async function join(lane) {
  const { name } = await jsm.consumers.add("BELFRY", {
    durable_name: `${group}-${lane}`,
    filter_subject: `belfry.trigger.${lane}.${pattern}`,
    deliver_policy: DeliverPolicy.New,
    ack_policy: AckPolicy.Explicit,
  });
  return js.consumers.get("BELFRY", name);
}
const live = await join("live");
const catchUps = await join("catchup");

// Catch-ups are taken one at a time, and only while no live trigger waits. An
// unacknowledged catch-up may be due for redelivery, so it is asked for too.
async function next() {
  const [first, second] = await Promise.all([live.info(), catchUps.info()]);
  if (first.num_pending === 0 && second.num_pending + second.num_ack_pending > 0) {
    const msg = await catchUps.next({ expires: 1000 });
    if (msg) return msg;
  }
  return live.next({ expires: 1000 });
}

async function run(trigger) {
  try {
    return { status: await handle(trigger) };
  } catch (error) {
    console.error(`${trigger.id} failed: ${error.message}`);
    return { status: "failed", error: String(error.message).slice(0, 2000) };
  }
}

function parse(msg) {
  try {
    return msg.json();
  } catch {
    return null;
  }
}

async function settle(msg) {
  const trigger = parse(msg);
  if (!trigger?.id) return msg.term();
  if (Date.parse(trigger.deadline) < Date.now()) return msg.ack();

  const keepAlive = setInterval(() => msg.working(), 10_000);
  const result = await run(trigger);
  clearInterval(keepAlive);
  if (trigger.report_to) {
    await js.publish(trigger.report_to, JSON.stringify({ id: trigger.id, attempt: trigger.attempt, ...result }));
  }
  msg.ack();
}

let stopping = false;
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => (stopping = true));

console.error("waiting for triggers");
while (!stopping && !nc.isClosed()) {
  try {
    const msg = await next();
    if (msg) await settle(msg);
  } catch (error) {
    console.error(`trying again: ${error.message}`);
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
await nc.drain();

// Takes each step of a chat with the real AG-UI client, and prints what the client then holds.
const { HttpAgent } = require("@ag-ui/client");

async function chat(url, steps) {
  const agent = new HttpAgent({ url });
  const turns = [];
  let waiting = [];
  for (const { say, answer, forwardedProps } of steps) {
    const turn = {};
    if (say) agent.addMessage({ id: `user-${turns.length}`, role: "user", content: say });
    const resume = answer && waiting.map(({ id }) => ({ interruptId: id, ...answer }));
    await agent.runAgent(
      { resume, forwardedProps },
      {
        onRunFinishedEvent: ({ event }) => {
          turn.result = event.result;
          turn.interrupts = waiting = event.outcome?.interrupts ?? [];
        },
        onRunErrorEvent: ({ event }) => {
          turn.error = event.message;
        },
      },
    );
    turns.push(turn);
  }
  return { turns, messages: agent.messages };
}

chat(process.argv[2], JSON.parse(process.argv[3])).then((all) => console.log(JSON.stringify(all)));

// A made-up all-hands with one of everything in it.

const QUESTIONS = [
  ["What did we learn from the March outage, and what has changed since?", "Priya", 42],
  ["Will the four-day week trial be extended to the support team?", undefined, 35],
  ["How do we decide what not to build next year?", "Tomás", 21],
  ["Is there a plan for an office in Asia?", undefined, 13],
  ["Can we see the customer survey results in full?", "Mei", 8],
  ["What has changed since the outage in March?", undefined, 3],
];

export async function allHands(server, options) {
  const session = await server.session({ title: "Spring all-hands", ttl_seconds: 7 * 86_400, ...options });
  const crowd = await Promise.all(Array.from({ length: 48 }, session.participant));
  const questions = [];
  for (const [text, name, votes] of QUESTIONS) {
    const question = await session.ask(text, name);
    await session.owner.updateQuestion(question.id, { status: "visible" });
    await Promise.all(crowd.slice(0, votes).map((person) => person.vote(question.id)));
    questions.push(question);
  }
  await session.owner.updateQuestion(questions[2].id, { reply: "The draft roadmap goes out on Friday." });

  async function runPoll() {
    const options = ["Reliability", "New features", "Faster onboarding", "Paying down debt"];
    const poll = await session.owner.createPoll({
      prompt: "What should we focus on next?",
      options,
      open: true,
      show_results: true,
    });
    await Promise.all(crowd.map((person, index) => person.answer(poll.id, [[0, 0, 2, 1, 0, 3, 2][index % 7]])));
    return poll;
  }

  return { ...session, questions, runPoll };
}

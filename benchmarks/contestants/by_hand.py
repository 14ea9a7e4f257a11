"""The floor for compiled code: programs/typed.agency as async Python."""

import anyio


async def fib(n):
    if n < 2:
        return n
    return await fib(n - 1) + await fib(n - 2)


async def calls(n):
    return await fib(n)


async def loop(n):
    total = i = 0
    while i < n:
        total += i
        i += 1
    return total


async def double(item):
    return item * 2


async def blocks(n):
    doubled = [await double(item) for item in range(n)]
    return doubled[n - 1]


async def strings(n):
    found = 0
    for i in range(n):
        line = f"item {i} of {n}"
        if "7 OF" in line.upper():
            found += len(line)
    return found


async def records(n):
    total = 0
    for i in range(n):
        point = {"x": i, "y": 2, "label": "a"}
        point["y"] = point["x"] + 1
        total += point["y"]
    return total


async def arrays(n):
    items = []
    for i in range(n):
        items.append(i)
    for i in range(1, n):
        items[i] = items[i - 1] + 2
    return items[n - 1]


async def matches(n):
    sizes = ["small", "medium", "large"]
    total = 0
    for i in range(n):
        match sizes[i % 3]:
            case "small":
                total += 1
            case "medium":
                total += 10
            case "large":
                total += 100
    return total


async def forks(n):
    doubled = [0] * n

    async def arm(item):
        doubled[item] = item * 2

    async with anyio.create_task_group() as tasks:
        for item in range(n):
            tasks.start_soon(arm, item)
    return doubled[n - 1]


async def collatz_steps(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


async def collatz(n):
    return sum([await collatz_steps(i) for i in range(1, n)])


async def floats(n):
    balance, rate, amount = 0.5, 0.999, 0.5
    for _ in range(n):
        balance = balance * rate + amount
    return int(balance)

-- Held-out mix: shortest paths on a heap, LZW, edit distance, n-body, binary packing, a compiler to closures.
local seed = 88172645463325252
local function draw(n)
  seed = seed ~ (seed << 13); seed = seed ~ (seed >> 7); seed = seed ~ (seed << 17)
  return (seed >> 11) % n
end

local function push(heap, item)
  local i = #heap + 1
  while i > 1 and heap[i // 2].cost > item.cost do heap[i] = heap[i // 2]; i = i // 2 end
  heap[i] = item
end

local function pop(heap)
  local top, last, i = heap[1], table.remove(heap), 1
  if #heap == 0 then return top end
  while 2 * i <= #heap do
    local child = 2 * i
    if child < #heap and heap[child + 1].cost < heap[child].cost then child = child + 1 end
    if heap[child].cost >= last.cost then break end
    heap[i], i = heap[child], child
  end
  heap[i] = last
  return top
end

local function shortest_paths(towns)
  local roads, done, heap, total = {}, {}, { { town = 1, cost = 0 } }, 0
  for town = 1, towns do
    roads[town] = {}
    for _ = 1, 4 do table.insert(roads[town], { draw(towns) + 1, draw(100) }) end
  end
  repeat
    local at = pop(heap)
    if not done[at.town] then
      done[at.town], total = true, total + at.cost
      for _, road in ipairs(roads[at.town]) do push(heap, { town = road[1], cost = at.cost + road[2] }) end
    end
  until #heap == 0
  return total
end

local function compress(text)
  local codes, known, prefix, out = {}, 256, "", {}
  for i = 1, #text do
    local char = text:sub(i, i)
    if prefix == "" or codes[prefix .. char] then
      prefix = prefix .. char
    else
      out[#out + 1] = string.pack("<I3", codes[prefix] or prefix:byte())
      codes[prefix .. char], known, prefix = known, known + 1, char
    end
  end
  return table.concat(out)
end

local function edit_distance(a, b)
  local above = {}
  for j = 0, #b do above[j] = j end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
    end
    above = row
  end
  return above[#b]
end

local function orbit(steps)
  local bodies = {}
  for i = 1, 6 do bodies[i] = { x = i, y = i * i % 5, dx = 0.0, dy = 0.1 * i } end
  for _ = 1, steps do
    for _, p in ipairs(bodies) do
      for _, q in ipairs(bodies) do
        local pull = 0.001 / ((p.x - q.x) ^ 2 + (p.y - q.y) ^ 2 + 1)
        p.dx, p.dy = p.dx + (q.x - p.x) * pull, p.dy + (q.y - p.y) * pull
      end
      p.x, p.y = p.x + p.dx, p.y + p.dy
    end
  end
  return math.tointeger(bodies[1].y // 1)
end

local function formula(depth)
  if depth == 0 then return draw(2) == 0 and "x" or tostring(draw(50)) end
  return ("(%s %s %s)"):format(formula(depth - 1), select(draw(3) + 1, "+", "-", "*"), formula(depth - 1))
end

local function compile(source, at)
  if source:find("^x", at) then return function(x) return x end, at + 1 end
  local digits, after = source:match("^(%d+)()", at)
  if digits then
    local value = math.tointeger(digits)
    return function() return value end, after
  end
  local left, middle = compile(source, at + 1)
  local right, close = compile(source, middle + 3)
  return ({
    ["+"] = function(x) return left(x) + right(x) end,
    ["-"] = function(x) return left(x) - right(x) end,
    ["*"] = function(x) return left(x) * right(x) end,
  })[source:sub(middle + 1, middle + 1)], close + 1
end

for round = 1, 60 do
  local source = formula(11)
  local ours, luas = compile(source, 1), load("local x = ... return " .. source)
  for x = 1, 20 do assert(ours(x) == luas(x)) end
  local packed = compress(source)
  print(round, shortest_paths(3000), #packed, string.unpack("<I3", packed, -3), orbit(800),
    edit_distance(source:sub(1, 200), source:reverse():upper():sub(1, 200)), ours(round))
end

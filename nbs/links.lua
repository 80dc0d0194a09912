-- README.md and CONTRIBUTING.md are also pages of the site, whose top is nbs/ and not the repository.
local pages = { ["README.md"] = "index.md", ["CONTRIBUTING.md"] = "contributing.md" }

if not (quarto.doc.input_file:match("[/\\]index%.md$") or quarto.doc.input_file:match("[/\\]contributing%.md$")) then
  return {}
end

local function link(element)
  local path, anchor = element.target:match("^([^#]*)(.*)$")
  if path == "" or path:match("^%a+:") then
    return element
  end
  local page = pages[path] or path:match("^nbs/(.*%.%w+)$")
  if not page then
    return element.content -- a file or a folder that is not on the site
  end
  element.target = page .. anchor
  return element
end

local function image(element)
  element.src = element.src:gsub("^nbs/", "")
  return element
end

return { { Link = link, Image = image } }

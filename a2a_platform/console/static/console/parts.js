// The parts of a message or an artifact. Whatever wrote them is not trusted, so none ever becomes markup.
import { make } from "./dom.js";

const IMAGE = /^image\/(png|jpeg|gif|webp|avif)$/;
// Nothing but a token may follow /files/, or "../" would have the browser load any page of ours.
const FILE_TOKEN = /^[\w-]+\.\d+\.[\w-]+$/;

export function appendParts(holder, parts) {
  for (const part of parts) {
    if ("text" in part) {
      const last = holder.lastElementChild;
      (last?.matches("p") ? last : holder.appendChild(make("p", { className: "written" }))).append(part.text);
    } else if ("raw" in part) holder.append(...inline(part));
    else if ("url" in part) holder.append(...linked(part));
    else holder.append(make("pre", { className: "code" }, JSON.stringify(part.data ?? null, null, 2)));
  }
}

function inline(part) {
  const binary = atob(part.raw.replaceAll("-", "+").replaceAll("_", "/"));
  // Without its own type, so that a page which an agent sent cannot open as one of ours.
  const blob = new Blob([Uint8Array.from(binary, (character) => character.charCodeAt(0))], { type: "application/octet-stream" });
  const name = part.filename || part.mediaType || "file";
  const link = make("a", { href: URL.createObjectURL(blob), download: part.filename || "file" }, name);
  return IMAGE.test(part.mediaType) ? [painted(blob, name), link] : [link];
}

/** The page's policy allows no data: or blob: image, so it is drawn on a canvas. */
function painted(blob, name) {
  const canvas = make("canvas", { role: "img", ariaLabel: name, width: 0, height: 0 });
  createImageBitmap(blob).then(
    (image) => {
      const scale = Math.min(1, 1200 / Math.max(image.width, image.height));
      Object.assign(canvas, { width: image.width * scale, height: image.height * scale });
      canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    },
    () => canvas.remove(),
  );
  return canvas;
}

function linked(part) {
  const name = part.filename || part.url;
  if (!/^https?:\/\//.test(part.url)) return [make("span", {}, name)];
  const files = `${document.querySelector("[data-public-url]").dataset.publicUrl}/files/`;
  const stored = part.url.startsWith(files) && FILE_TOKEN.test(part.url.slice(files.length));
  const href = stored ? `/files/${part.url.slice(files.length)}` : part.url;
  const link = make("a", { href, rel: "noreferrer", target: "_blank" }, name);
  // Another site's image is never loaded: it would tell that site who is looking.
  return stored && IMAGE.test(part.mediaType) ? [make("img", { src: href, alt: name }), link] : [link];
}

export function partOf(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    const mediaType = file.type || "application/octet-stream";
    reader.onload = () => resolve({ raw: reader.result.split(",")[1] ?? "", filename: file.name, mediaType });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
